"""A Bayes filter over the position along one route, and over being on that route at all.

The belief is a beam of hypotheses, each a keyframe with an offset. A search of bounded size
proposes new ones, so a frame's cost is independent of the route's length. A hypothesis is weighed
by its mismatch, one minus its score, relative to the mismatch that is expected off the route.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dn_ros.features.records import Floats
from dn_ros.features.view_descriptor import View
from dn_ros.network.routes import hypotheses
from dn_ros.network.routes.graph import Doubles, expand_pivots
from dn_ros.network.routes.hypotheses import FILTER, Belief
from dn_ros.network.routes.index import RouteIndex
from dn_ros.network.routes.keyframes import NO_KEYFRAME, KeyframeTable
from dn_ros.network.routes.matching import Indices, match_views, pool_view, score_coarse_views

_NO_ROWS = np.zeros(0, np.int64)


class Motion(NamedTuple):
    """The base's motion since the previous frame. `distance` is None if it is unknown."""

    elapsed_s: float
    distance: float | None = None
    rotation: float = 0.0


class Observation(NamedTuple):
    """One frame's input to the filter."""

    view: View
    motion: Motion
    is_occluded: bool = False
    """Whether an obstacle is on the path. A poor match is then no evidence against a position."""
    visibility: Floats | None = None
    """The weight of each column of `view`, if free-standing obstacles hide some."""
    excluded_rows: Indices = _NO_ROWS
    """The keyframes at which no hypothesis is proposed."""
    is_closing_loop: bool = False
    """Whether the teacher has left the route's start in this pass, and may return to it."""


_NO_BELIEF = Belief(_NO_ROWS, *np.zeros((5, 0)))


class Localizer:
    """Tracks the position on the route of each `RouteIndex` that `update_belief` receives."""

    def __init__(self) -> None:
        self.belief = _NO_BELIEF
        self.probability = 0.0
        """Of being on the route."""
        self._is_search_due = True
        self._search_cursor = 0
        self._candidates = _NO_ROWS
        self._views_since_search = math.inf
        self._deferred_distance = self._deferred_view_count = 0.0
        """The motion of the frames that were skipped off the route."""

    @property
    def _is_tracking(self) -> bool:
        return self.probability > 0.5

    def request_search(self, moved_probability: float) -> None:
        """Search the entire route at the next frame, as the robot may have been carried."""
        self.probability *= 1 - moved_probability
        self._is_search_due = True

    def set_position(self, row: int, offset: float) -> None:
        """Replace the belief with certainty at `offset` m beyond the keyframe `row`."""
        self.belief = Belief(np.array([row]), *np.array([[offset], [1], [1], [0], [0]], float))
        self.probability, self._deferred_distance, self._deferred_view_count = 1.0, 0.0, 0.0

    def update_belief(
        self, table: KeyframeTable, index: RouteIndex, observation: Observation
    ) -> None:
        """Apply the motion of `observation`, then weigh its view."""
        nodes, motion, route, belief = table.nodes, observation.motion, index.route, self.belief
        if len(hypotheses.select_rows(nodes, belief.rows, route.id, _NO_ROWS)) < len(belief.rows):
            is_valid = nodes["route"][belief.rows] == route.id
            self.belief = belief = Belief(*(array[is_valid] for array in belief))
        distance, diffusion = motion.distance, FILTER.diffusion_probability
        if distance is None:
            speed = nodes["speed"].item(belief.rows.item(0) if len(belief.rows) else route.start)
            distance = speed * motion.elapsed_s
            diffusion = FILTER.unknown_motion_diffusion_probability
        is_occluded = observation.is_occluded and self._is_tracking
        view_count = max(
            abs(distance) / FILTER.view_distance_m,
            abs(motion.rotation) / FILTER.view_rotation_rad,
            0.0 if is_occluded else motion.elapsed_s / FILTER.view_interval_s,
        )
        self._views_since_search += view_count
        distance += self._deferred_distance
        view_count = min(view_count + self._deferred_view_count, 1.0)
        if self._is_search_due or self._views_since_search > 0.99 * FILTER.search_interval_views:
            self._candidates = self._search_keyframes(table, index, observation)
            self._views_since_search = 0.0
        elif not self._is_tracking:
            self._deferred_distance, self._deferred_view_count = distance, view_count
            return
        self._deferred_distance = self._deferred_view_count = 0.0

        retained = self.probability * sum(belief.masses.tolist())
        retained *= 1 - FILTER.departure_probability * view_count
        entry_rate = 0.5 if self._is_search_due else FILTER.entry_probability * view_count
        prior = retained + (1 - retained) * entry_rate
        # A limited share keeps the evidence of the sequence while the route itself is in doubt.
        max_share = 1.0 if self._is_search_due else FILTER.max_entry_share * view_count
        entry_share = min(1 - retained / (prior or 1), max_share) if len(belief.rows) else 1.0
        moved = hypotheses.move_hypotheses(
            nodes,
            belief,
            float(distance),
            diffusion * view_count,
            prior * (1 - entry_share),
            hypotheses.select_rows(nodes, self._candidates, route.id, observation.excluded_rows),
            prior * entry_share / (len(index.rows) + FILTER.start_weight),
            route.start,
            NO_KEYFRAME if route.name is None else route.end,
        )
        if len(moved[0]):
            view_count = FILTER.search_view_count if self._is_search_due else view_count
            self._weigh_hypotheses(table, index, observation, moved, view_count, is_occluded)
        else:
            self.belief, self.probability = _NO_BELIEF, 0.0
        self._is_search_due = False

    def _search_keyframes(
        self, table: KeyframeTable, index: RouteIndex, observation: Observation
    ) -> Indices:
        """Return the start, and the best coarse matches among the next share of the keyframes."""
        if self._is_search_due:
            rows, count = index.rows, FILTER.initial_candidate_count
        else:
            stride = math.ceil(len(index.rows) / FILTER.search_keyframe_count)
            self._search_cursor += 1
            rows = index.rows[self._search_cursor % stride :: stride].copy()
            count = FILTER.candidate_counts[not self._is_tracking]
        rows = hypotheses.select_rows(table.nodes, rows, index.route.id, observation.excluded_rows)
        if len(rows) > count:
            scores = score_coarse_views(pool_view(observation.view), table.coarse_views, rows)
            rows = rows[scores.argpartition(-count)[-count:]]
        return np.array(list(dict.fromkeys([*rows.tolist(), index.route.start])))

    def _weigh_hypotheses(
        self,
        table: KeyframeTable,
        index: RouteIndex,
        observation: Observation,
        moved: tuple[Indices, Doubles, Doubles],
        view_count: float,
        is_occluded: bool,
    ) -> None:
        rows, _, masses = moved
        view_rows, owners, pivot_yaws = expand_pivots(table.nodes, rows)
        view_rows = np.concatenate([view_rows, index.reference_rows])
        matches = match_views(
            observation.view, table.views, view_rows, index.mask, observation.visibility
        )
        reference_scores = sorted(matches.scores[len(owners) :].tolist())
        best_views, ratios = hypotheses.compute_match_ratios(
            matches.scores,
            owners,
            reference_scores[len(reference_scores) // 2],
            self._is_tracking,
            is_occluded,
        )
        is_start_preferred = not self._is_tracking or observation.is_closing_loop
        self.probability = hypotheses.weigh_masses(masses, ratios, view_count)
        if is_start_preferred:
            hypotheses.prefer_start(rows, masses, ratios, index.positions)
        min_mass = FILTER.min_relative_mass * view_count * self.probability**2
        rows, values = hypotheses.select_hypotheses(
            moved, best_views, matches, pivot_yaws, min_mass, index.column_angle, is_occluded
        )
        self.belief = Belief(rows, *values)
