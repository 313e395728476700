"""The description of taught routes, for commands and services."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The console imports this module, and must not load Numba.
    from dn_ros.network.network import Network

_MAX_STRETCH_COUNT = 12


def format_route_name(name: str | None) -> str:
    """Return the noun phrase for a route.

    >>> format_route_name("kitchen"), format_route_name(None)
    ('route "kitchen"', 'the unnamed route')
    """
    return "the unnamed route" if name is None else f'route "{name}"'


def format_route_report(network: Network) -> list[str]:
    """Return a line for each route, followed by an indented line for each weak stretch."""
    lines = []
    for route in network.list_routes():
        shape = ", a loop" if route.is_loop else ""
        readiness = "ready" if route.is_ready else f"not ready: {route.problem}"
        lines.append(f"{format_route_name(route.name)}: {route.length_m:.1f} m{shape}, {readiness}")
        lines += [
            f"  weak from {stretch.start_m:.1f} to {stretch.end_m:.1f} m: {stretch.reason}"
            for stretch in route.weak_stretches[:_MAX_STRETCH_COUNT]
        ]
        if (omitted_count := len(route.weak_stretches) - _MAX_STRETCH_COUNT) > 0:
            lines.append(f"  and {omitted_count} more weak stretches")
    return lines or ["no routes"]
