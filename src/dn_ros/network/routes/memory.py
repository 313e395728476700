"""The stored routes, and every edit of them.

A route is a graph in which each keyframe has at most one successor. An edit depends only on the
stored state and its arguments, so that undo can replay it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dn_ros.features.view_descriptor import View
from dn_ros.network.routes.keyframes import (
    NO_KEYFRAME,
    NO_ROUTE,
    NODE_DTYPE,
    KeyframeTable,
    Nodes,
    SavedRows,
)
from dn_ros.network.routes.matching import UNIT_MASK, Indices, compute_contrast, match_views
from ontogeny_common.speed_limit import MAX_SPEED
from ontogeny_common.storage.records import Record
from ontogeny_common.stored_names import DnRecordName, DnRouteKey
from ontogeny_common.text import normalize_text


@dataclass(frozen=True)
class Route:
    """A route's identity, and the keyframes of its start and its destination."""

    id: int
    name: str | None
    start: int
    end: int = NO_KEYFRAME


class Step(NamedTuple):
    """The motion from the keyframe `previous` to a new one, in m and rad."""

    previous: int = NO_KEYFRAME
    distance: float = 0.0
    turn: float = 0.0


class RouteCheckpoint(NamedTuple):
    """A state of a `RouteMemory`."""

    routes: dict[int, Route]
    rows: SavedRows


class RouteMemory:
    """All routes of a model. The route named None holds whatever was taught without a name."""

    def __init__(self, capacity: int, records: Mapping[str, Record] | None = None) -> None:
        """Create an empty memory, or load `records`. Raises ValueError or LookupError."""
        self.table = KeyframeTable(capacity)
        self.routes: dict[int, Route] = {}
        self.edit_count = 0
        """Increases with each edit other than an appended keyframe."""
        self.append_count = 0
        self._saved_routes: dict[int, Route] = {}
        if records is not None:
            self._load_records(records)

    @property
    def nodes(self) -> Nodes:
        """The graph of all routes, by keyframe index."""
        return self.table.nodes

    def find_route(self, name: str | None) -> Route | None:
        """Return the route whose name equals `name` after normalization."""
        for route in self.routes.values():
            if route.name == name:
                return route
        key = name and normalize_text(name)
        routes = self.routes.values()
        return next((r for r in routes if (r.name and normalize_text(r.name)) == key), None)

    def find_rows(self, route: Route) -> Indices:
        """Return the indices of the keyframes of `route`."""
        return np.flatnonzero(self.nodes["route"] == route.id)

    def add_keyframe(self, name: str | None, view: View, speed: float, step: Step) -> int:
        """Append a keyframe to the route `name`. Return its index, or NO_KEYFRAME if full."""
        if (row := self.table.find_free_row()) == NO_KEYFRAME:
            return row
        route = self.find_route(name)
        if route is None:
            route = Route(max(self.routes, default=NO_ROUTE) + 1, name, row, row)
            self.routes[route.id] = route
            self.edit_count += 1
        node = np.zeros((), NODE_DTYPE)
        node["route"], node["speed"], node["trust"] = route.id, speed, 1
        node["successor"] = node["predecessor"] = NO_KEYFRAME
        node["contrast"], node["overlap"] = compute_contrast(view), 1
        if step.previous != NO_KEYFRAME:
            match = match_views(view, self.table.views, np.array([step.previous]), UNIT_MASK)
            node["overlap"] = match.scores[0]
        self.table.set_row(row, node, view)
        if step.previous != NO_KEYFRAME:
            self._set_successor(step.previous, row, step.distance, step.turn)
            if route.end == step.previous:
                self.routes[route.id] = replace(route, end=row)
        self.append_count += 1
        return row

    def link_keyframes(self, tail: int, twin: int, yaw: float) -> None:
        """Let `tail` continue as `twin` does. It has the same position, and a yaw of `yaw` rad."""
        node = self.nodes[twin]
        self._set_successor(tail, int(node["successor"]), node["step"], node["turn"] - yaw)
        route = self.routes[int(node["route"])]
        if route.end == twin:
            self.routes[route.id] = replace(route, end=tail)
        self.edit_count += 1

    def redirect_keyframe(self, old: int, new: int, yaw: float) -> None:
        """Lead the route to `new` in place of `old`, relative to which its yaw is `yaw` rad."""
        route = self.routes[int(self.nodes["route"][old])]
        rows = self.find_rows(route)
        for row in rows[self.nodes["successor"][rows] == old]:
            node = self.nodes[row]
            self._set_successor(int(row), new, node["step"], node["turn"] + yaw)
        if route.start == old:
            self.routes[route.id] = replace(route, start=new)
        self.edit_count += 1

    def delete_bypassed(self, stretch: Indices, bypass: Sequence[int]) -> None:
        """Delete the chain `stretch`. What led into it then leads to the same part of `bypass`."""
        route = self.routes[int(self.nodes["route"][bypass[0]])]
        others = np.setdiff1d(self.find_rows(route), stretch)
        entries = {route.start, *self.nodes["successor"][others].tolist()}
        for index, row in enumerate(stretch.tolist()):
            if row in entries:
                self.redirect_keyframe(row, bypass[index * len(bypass) // len(stretch)], 0.0)
        self.delete_keyframes(stretch)

    def set_destination(self, first: int, tail: int, kept_rows: Sequence[int]) -> None:
        """End a route at `tail`, and delete what neither leads there nor is among `kept_rows`.

        The route starts at `first` unless its present start remains.
        """
        route = self.routes[int(self.nodes["route"][tail])]
        self._set_successor(tail, NO_KEYFRAME, 0, 0)
        rows, successors = self.find_rows(route), self.nodes["successor"]
        is_kept = np.zeros(len(self.nodes), np.bool_)
        is_kept[kept_rows] = True
        targets = np.where(
            (successors == NO_KEYFRAME) | is_kept, np.arange(len(is_kept)), successors
        )
        for _ in range(len(targets).bit_length()):  # Pointer jumping.
            targets = targets[targets]
        start = route.start if is_kept[targets[route.start]] else first
        self.routes[route.id] = replace(route, start=start, end=tail)
        self.delete_keyframes(rows[~is_kept[targets[rows]]])

    def move_keyframes(self, rows: Sequence[int], target: Route) -> None:
        """Transfer `rows`, a chain that nothing else is linked with, to the route `target`."""
        self.table.mark_dirty(rows)
        self.nodes["route"][rows] = target.id
        self._repair_routes()

    def change_trust(self, rows: Sequence[int], change: float) -> None:
        """Add `change` to the trust of `rows`."""
        self.table.mark_dirty(rows)
        self.nodes["trust"][rows] = np.clip(self.nodes["trust"][rows] + change, 0, 1)

    def scale_speeds(self, rows: Indices, ratio: float) -> None:
        """Multiply the speed of `rows` by `ratio`."""
        self.table.mark_dirty(rows)
        self.nodes["speed"][rows] = np.minimum(self.nodes["speed"][rows] * ratio, MAX_SPEED)

    def delete_route(self, route: Route) -> None:
        """Delete `route` and all its keyframes."""
        self.delete_keyframes(self.find_rows(route))

    def _set_successor(self, row: int, successor: int, distance: float, turn: float) -> None:
        nodes, former = self.nodes, int(self.nodes["successor"][row])
        self.table.mark_dirty({row, former, successor} - {NO_KEYFRAME})
        nodes["successor"][row], nodes["step"][row], nodes["turn"][row] = successor, distance, turn
        if former != NO_KEYFRAME and nodes["predecessor"][former] == row:
            others = np.flatnonzero((nodes["successor"] == former) & (nodes["route"] != NO_ROUTE))
            nodes["predecessor"][former] = others[0] if len(others) else NO_KEYFRAME
        if successor != NO_KEYFRAME:
            nodes["predecessor"][successor] = row

    def delete_keyframes(self, rows: Indices) -> None:
        """Free `rows`, which no other keyframe leads to."""
        self.table.mark_dirty(rows)
        self.nodes["route"][rows] = NO_ROUTE
        for row in rows[np.isin(self.nodes["successor"][rows], rows, invert=True)]:
            self._set_successor(int(row), NO_KEYFRAME, 0, 0)
        self._repair_routes()

    def _repair_routes(self) -> None:
        """Remove each route without keyframes, and each start or end that left its route."""
        route_ids = self.nodes["route"]
        for route in list(self.routes.values()):
            if not len(rows := self.find_rows(route)):
                del self.routes[route.id]
                continue
            start = route.start if route_ids[route.start] == route.id else int(rows[0])
            end = route.end if route.end in rows else NO_KEYFRAME
            self.routes[route.id] = replace(route, start=start, end=end)
        self.edit_count += 1

    def create_checkpoint(self) -> RouteCheckpoint:
        """Return a snapshot for `roll_back`."""
        return RouteCheckpoint(dict(self.routes), self.table.create_checkpoint())

    def roll_back(self, checkpoint: RouteCheckpoint) -> None:
        """Restore `checkpoint`, which must be the newest one not yet rolled back."""
        self.routes = checkpoint.routes
        self.table.roll_back(checkpoint.rows)
        self.edit_count += 1

    def mark_all_dirty(self) -> None:
        """Make the next `take_changes` return every record."""
        self._saved_routes = {}
        self.table.mark_all_dirty()

    def take_changes(self) -> dict[str, Record | None]:
        """Return the records changed since the last call."""
        changes = self.table.take_changes()
        if self.routes != self._saved_routes:
            changes[DnRecordName.ROUTES.value] = self._list_routes() or None
            self._saved_routes = dict(self.routes)
        return changes

    def to_records(self) -> dict[str, Record]:
        """Return every record."""
        return self.table.to_records() | {DnRecordName.ROUTES.value: self._list_routes()}

    def _list_routes(self) -> list[dict[str, Record]]:
        return [
            {key.value: getattr(route, key.name.lower()) for key in DnRouteKey}
            for route in self.routes.values()
        ]

    def _load_records(self, records: Mapping[str, Record]) -> None:
        self.table.load_records(records)
        route_ids = self.nodes["route"]
        for entry in records.get(DnRecordName.ROUTES, ()):
            route = Route(**{key.name.lower(): entry[key] for key in DnRouteKey})
            rows = self.find_rows(route).tolist()
            is_typed = isinstance(route.name, str | None) and all(
                type(number) is int for number in (route.id, route.start, route.end)
            )
            if not (is_typed and route.start in rows and route.end in (*rows, NO_KEYFRAME)):
                raise ValueError(f"{route!r:.100} does not fit its keyframes")
            self.routes[route.id] = route
        if set(route_ids.tolist()) - {NO_ROUTE} != self.routes.keys():
            raise ValueError(f"the keyframes do not belong to the routes {list(self.routes)}")
        self._saved_routes = dict(self.routes)
