"""The one YAML loader, with limits on nesting and on the expansion of aliases."""

from typing import Any

import yaml

from ontogeny_common.errors import InvalidInputError

MAX_DEPTH = 64
MAX_ALIASED_NODES = 100_000


class YamlLimitError(InvalidInputError):
    """A YAML document that exceeds MAX_DEPTH or MAX_ALIASED_NODES."""


class _StringLoader(yaml.BaseLoader):
    """Keeps every scalar as a string, and rejects a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = set()
        for key, _ in node.value:
            if (name := repr(key.value)) in keys:
                raise yaml.MarkedYAMLError(None, None, f"{name} is repeated", key.start_mark)
            keys.add(name)
        return super().construct_mapping(node, deep)


def load_yaml(source: str | bytes, *, typed: bool = True) -> Any:
    """Parse one document, or raise InvalidInputError with the cause and the line number.

    With `typed` false, scalars stay strings: `no` and `007` can be names, and `1e-05` a number.
    """
    try:
        _check_limits(source)
        return yaml.load(source, yaml.SafeLoader if typed else _StringLoader)
    # PyYAML's constructors raise the built-in errors for a scalar that does not match its tag.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError) as error:
        raise InvalidInputError(" ".join(str(error).split())) from error


def _check_limits(source: str | bytes) -> None:
    """Measure the document with its aliases expanded, from parser events and without recursion."""
    anchors: dict[str | None, tuple[int, int]] = {}  # node count and height of each anchored node
    parents: list[tuple[str | None, int]] = []  # anchor and node index of each open collection
    heights = [0]  # maximum child height of the document and of each open collection
    node_count = aliased_count = 0
    event: Any
    for event in yaml.parse(source, yaml.BaseLoader):
        height = 0
        if isinstance(event, yaml.AliasEvent):
            size, height = anchors.get(event.anchor, (1, 0))
            node_count, aliased_count = node_count + size, aliased_count + size
        elif isinstance(event, yaml.ScalarEvent):
            node_count += 1
        elif isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor] = (1, MAX_DEPTH)  # an alias inside it would nest infinitely
            parents.append((event.anchor, node_count))
            heights.append(0)
            node_count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, first_index = parents.pop()
            height = heights.pop() + 1
            anchors[anchor] = (node_count - first_index, height)
        heights[-1] = max(heights[-1], height)
        line = event.start_mark.line + 1
        if len(parents) + height > MAX_DEPTH:
            raise YamlLimitError(f"line {line} is nested more than {MAX_DEPTH} levels deep")
        if aliased_count > MAX_ALIASED_NODES:
            raise YamlLimitError(
                f"the aliases up to line {line} expand to more than {MAX_ALIASED_NODES:,} values"
            )
