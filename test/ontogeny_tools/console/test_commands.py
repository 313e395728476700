"""Validation of client messages."""

import json
import math

from hypothesis import given
from hypothesis import strategies as st

from ontogeny_common.errors import InvalidInputError
from ontogeny_tools.console.commands import CLOCK_ECHO_FIELD, COMMAND_SCHEMAS, parse_command

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@given(st.sampled_from(sorted(COMMAND_SCHEMAS)), st.data())
def test_arbitrary_json_is_valid_command_or_invalid_input_error(name, data):
    fields = {field: data.draw(JSON_VALUES) for field in (CLOCK_ECHO_FIELD, *COMMAND_SCHEMAS[name])}
    try:
        command = parse_command(json.dumps({"do": name, **fields}))
    except InvalidInputError:
        return
    assert math.isfinite(command.echoed_clock)
    assert all(abs(axis) <= 1 for axis in command.fields.get("stick") or ())
