"""What is derived from a route's keyframes: positions, the cell mask and the yaw calibration."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dn_ros.features.records import Floats
from dn_ros.features.view_descriptor import VIEW
from dn_ros.network.routes.graph import Doubles, compute_positions
from dn_ros.network.routes.keyframes import NO_KEYFRAME, KeyframeTable, Nodes
from dn_ros.network.routes.matching import UNIT_MASK, Indices, compute_mask, match_views
from dn_ros.network.routes.memory import Route, RouteMemory

MIN_CONTRAST = 4.0
"""Of a view from which a yaw can be measured."""

_MIN_TURN_RAD = 0.06  # Of a step that counts as turning.
_MIN_MASK_TURN_COUNT = 6
_MIN_MASK_MEANS = 0.65, 0.4
"""Without and with turns. Where less of the view varies, the scene is uniform, and not fixed."""
_MASK_SAMPLE_COUNT = 16  # Of turning keyframes, and as many of all keyframes. Likewise:
_CALIBRATION_SAMPLE_COUNT = 24
_REFERENCE_COUNT = 5
_CALIBRATION_PRIOR_RAD2 = 0.05  # The nominal field of view weighs as this much squared turning.
_MAX_CALIBRATION_RATIO = 2.5
_SHIFT_NOISE_COLUMNS = 3.0
_MIN_MOTION_AGREEMENT = 0.75


def _sample_evenly(rows: Indices, count: int) -> Indices:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(np.int64)]


def _sample_with_turns(nodes: Nodes, rows: Indices, count: int) -> Indices:
    turning_rows = rows[abs(nodes["turn"][rows]) > _MIN_TURN_RAD]
    return np.union1d(_sample_evenly(turning_rows, count), _sample_evenly(rows, count))


def _calibrate_yaw(
    table: KeyframeTable, rows: Indices, mask: Floats, field_of_view: float
) -> tuple[float, float]:
    """Regress the image shifts from `rows` to their successors on the dead-reckoned turns.

    Returns the angle of a column in rad, and the fraction of the shifts' energy that is explained.
    """
    turns, views = table.nodes["turn"][rows], table.views
    shifts = np.array(
        [
            match_views(views[successor], views, rows[index : index + 1], mask).shifts[0]
            for index, successor in enumerate(table.nodes["successor"][rows])
        ]
    )
    nominal = VIEW.column_count / field_of_view
    slope = (turns @ shifts + _CALIBRATION_PRIOR_RAD2 * nominal) / (
        turns @ turns + _CALIBRATION_PRIOR_RAD2
    )
    slope = np.clip(slope, nominal / _MAX_CALIBRATION_RATIO, nominal * _MAX_CALIBRATION_RATIO)
    residuals = shifts - slope * turns
    energy = shifts @ shifts + (len(rows) + 1) * _SHIFT_NOISE_COLUMNS**2
    return float(1 / slope), float(1 - residuals @ residuals / energy)


@dataclass(frozen=True)
class RouteIndex:
    """A snapshot of one route's derived values."""

    route: Route
    rows: Indices
    reference_rows: Indices
    """A sample of the route, whose scores show how well an unrelated view matches."""
    positions: Doubles
    """By keyframe index, in m from the start."""
    mask: Floats
    column_angle: float
    """The dead-reckoned yaw that shifts a view by one column, in rad."""
    motion_agreement: float

    @property
    def is_steerable(self) -> bool:
        """Whether the images confirm the dead reckoning, from which the steering is derived."""
        return self.motion_agreement >= _MIN_MOTION_AGREEMENT

    def extend_rows(self, memory: RouteMemory, route: Route) -> Self:
        """Include the keyframes that were appended to `route`, and keep the calibration."""
        positions = compute_positions(memory.nodes, route.id, route.start)
        return replace(self, route=route, rows=memory.find_rows(route), positions=positions)

    @classmethod
    def from_route(cls, memory: RouteMemory, route: Route, field_of_view: float | None) -> Self:
        """Index `route`. `field_of_view` is the calibrated one in rad, if it is known."""
        rows = memory.find_rows(route)
        nodes = memory.nodes[rows]
        samples = _sample_with_turns(memory.nodes, rows, _MASK_SAMPLE_COUNT)
        mask = compute_mask(memory.table.views[samples])
        has_turned = (abs(nodes["turn"]) > _MIN_TURN_RAD).sum() >= _MIN_MASK_TURN_COUNT
        if mask.mean() < (_MIN_MASK_MEANS[1] if has_turned else _MIN_MASK_MEANS[0]):
            mask = UNIT_MASK
        is_measurable = (nodes["successor"] != NO_KEYFRAME) & (nodes["contrast"] > MIN_CONTRAST)
        samples = _sample_with_turns(memory.nodes, rows[is_measurable], _CALIBRATION_SAMPLE_COUNT)
        return cls(
            route,
            rows,
            _sample_evenly(rows, _REFERENCE_COUNT),
            compute_positions(memory.nodes, route.id, route.start),
            mask,
            *_calibrate_yaw(memory.table, samples, mask, field_of_view or VIEW.field_of_view_rad),
        )
