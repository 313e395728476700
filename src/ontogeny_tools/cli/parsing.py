"""Command-line parsing: one-line errors, suggestions for typos, and options from settings."""

import argparse
from collections.abc import Callable, Collection, Sequence
from typing import Any, NoReturn

from ontogeny_common.errors import escape_control_characters, format_suggestion
from ontogeny_common.settings import get_declarations, resolve_settings

type CommandHandler = Callable[[argparse.Namespace], int | None]
"""Runs a command, and may return its exit status."""

_GROUP_DESCRIPTIONS = {
    "dn": "Teach and run the driving network on bags.",
    "ae": "Teach and query the concept network.",
}
_SETTING_PREFIX = "setting:"


class CommandParser(argparse.ArgumentParser):
    """An argument parser whose errors give the remedy and omit the usage text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.suggest_on_error = True  # as an attribute, because Python 3.12 has no such argument

    def error(self, message: str) -> NoReturn:
        self.exit(
            2, f"{self.prog}: {escape_control_characters(message)}\nSee '{self.prog} --help'.\n"
        )

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        # Checked first, because argparse would report a mistyped --model as missing.
        if self._subparsers is None:
            for argument in args or ():
                if argument == "--":
                    break
                name = argument.partition("=")[0]
                if name.startswith("--") and name not in self._option_string_actions:
                    suggestion = format_suggestion(name, self._option_string_actions)
                    self.error(f"There is no option {name}. {suggestion}")
        return super().parse_known_args(args, namespace)


class CommandTree:
    """The root parser and the parser of each command."""

    def __init__(self) -> None:
        self.root = CommandParser(prog="ontogeny", description="Robots that learn on the job.")
        self.parsers: dict[str, CommandParser] = {}
        self._subparsers_by_group = {"": self.root.add_subparsers(required=True, metavar="COMMAND")}

    def add(self, name: str, description: str, handler: CommandHandler) -> CommandParser:
        """Add a command such as "inspect" or "dn teach", and return its parser."""
        group, _, command_name = name.rpartition(" ")
        if group not in self._subparsers_by_group:
            parent = self._add_subparser("", group, _GROUP_DESCRIPTIONS[group])
            self._subparsers_by_group[group] = parent.add_subparsers(
                required=True, metavar="COMMAND"
            )
        parser = self.parsers[name] = self._add_subparser(group, command_name, description)
        parser.set_defaults(run=handler)
        return parser

    def parse(self, arguments: Sequence[str] | None) -> argparse.Namespace:
        """Parse a command line, or exit with a message."""
        return self.root.parse_args(arguments)

    def _add_subparser(self, group: str, name: str, description: str) -> CommandParser:
        return self._subparsers_by_group[group].add_parser(
            name, help=description, description=description
        )


def add_setting_options(
    parser: CommandParser, cls: type, title: str = "settings", excluded: Collection[str] = ()
) -> None:
    """Add an option to `parser` for each setting of `cls`: `a.b_c` becomes `--a.b-c`."""
    group = parser.add_argument_group(title)
    for name, setting in get_declarations(cls).items():
        if name in excluded:
            continue
        keywords: dict[str, Any]
        if setting.kind is bool:
            keywords = {"action": argparse.BooleanOptionalAction}
        elif setting.kind is tuple:
            keywords = {"action": "append", "metavar": "TEXT"}
        elif setting.choices:
            keywords = {"choices": setting.choices}
        else:
            keywords = {"type": setting.kind, "metavar": "TEXT" if setting.kind is str else "N"}
        default = "" if setting.default in ("", ()) else f" Default: {setting.default}."
        group.add_argument(
            f"--{name.replace('_', '-')}",
            dest=f"{_SETTING_PREFIX}{cls.__name__}:{name}",
            default=argparse.SUPPRESS,
            help=(setting.doc + default).replace("%", "%%"),
            **keywords,
        )


def get_setting_overrides(options: argparse.Namespace, cls: type) -> dict[str, Any]:
    """Return the settings of `cls` that were set on the command line, by dotted name."""
    prefix = f"{_SETTING_PREFIX}{cls.__name__}:"
    items = vars(options).items()
    return {key.removeprefix(prefix): value for key, value in items if key.startswith(prefix)}


def parse_settings[T](options: argparse.Namespace, cls: type[T]) -> T:
    """Build validated settings of `cls` from their defaults and the command line."""
    return resolve_settings(cls, get_setting_overrides(options, cls))
