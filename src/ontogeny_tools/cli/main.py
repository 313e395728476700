"""The entry point of the `ontogeny` command."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ontogeny_common.errors import OntogenyError, escape_control_characters
from ontogeny_common.runtime.threads import limit_thread_pools
from ontogeny_tools.cli.parsing import CommandTree

# Each has `register_commands`, and imports heavy libraries only when its command runs.
_COMMAND_MODULES = [
    "ae",
    "ae_answer",
    "ae_concepts",
    "ae_experiment",
    "compile",
    "demo",
    "dn",
    "dn_experiment",
    "doctor",
    "inspect",
    "policy",
    "replay",
]
_GC_THRESHOLD = 50_000


def build_command_tree() -> CommandTree:
    """Build the parser of every command."""
    commands = CommandTree()
    for module in _COMMAND_MODULES:
        import_module(f"ontogeny_tools.cli.{module}").register_commands(commands)
    return commands


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. On failure, print a short message to standard error and exit non-zero."""
    options = build_command_tree().parse(arguments)
    limit_thread_pools()
    # The libraries' objects live until the exit, and traversing them takes 15% of a short command.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        status = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # such as `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (OntogenyError, OSError) as error:
        sys.exit(f"ontogeny: {escape_control_characters(str(error))}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(status)


if __name__ == "__main__":
    main()
