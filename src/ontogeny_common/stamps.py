"""Conversion between ROS timestamps and seconds."""

from typing import Any


def convert_stamp_to_seconds(stamp: Any) -> float:
    """Convert a `builtin_interfaces/Time`, live or from a bag, to seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def convert_seconds_to_stamp_fields(seconds: float) -> dict[str, int]:
    """Return the `sec` and `nanosec` fields of a `builtin_interfaces/Time`.

    >>> convert_seconds_to_stamp_fields(1.5)
    {'sec': 1, 'nanosec': 500000000}
    """
    integer_part, fraction = divmod(seconds, 1)
    return {"sec": int(integer_part), "nanosec": min(round(fraction * 1e9), 999_999_999)}
