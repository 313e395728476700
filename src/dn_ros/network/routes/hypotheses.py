"""The steps of the route filter, on arrays of hypotheses: propose, move and weigh."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dn_ros.features.records import Floats
from dn_ros.network.routes.graph import Doubles, move_along
from dn_ros.network.routes.keyframes import NO_KEYFRAME, Nodes
from dn_ros.network.routes.matching import Indices, Matches
from ontogeny_common.runtime.jit import njit


class FilterParameters(NamedTuple):
    """Constants of the filter. Evidence is counted in independent views."""

    view_distance_m: float = 0.1  # The travel,
    view_rotation_rad: float = 0.3  # the rotation,
    view_interval_s: float = 1.0  # or the time that gives an independent view.
    diffusion_probability: float = 0.06  # Of a jump forward, and of one back, for each view.
    unknown_motion_diffusion_probability: float = 0.2
    likelihood_exponent: float = 4.0
    mismatch_offset: float = 0.05
    equal_mismatch_ratio: float = 1.1  # Mismatches within this ratio of the best are equal.
    off_route_median_ratio: float = 0.48  # Off the route, the mismatch is this much of the median,
    off_route_min_mismatch: float = 0.22  # but at least this,
    off_route_best_ratio: float = 1.8  # and at most this multiple of the best one anywhere.
    departure_probability: float = 0.002  # For each view.
    entry_probability: float = 0.02
    max_entry_share: float = 0.02  # Of the belief, for each view.
    start_weight: float = 50.0  # The prior of a route's start, relative to any other keyframe.
    start_length_m: float = 0.8
    min_loop_length_m: float = 3.0
    start_mismatch_ratio: float = (
        1.6  # Within this of the best, the start excludes other positions.
    )
    occluded_scores: tuple[float, float] = (0.55, 0.8)  # From no correction of the yaw to all.
    search_view_count: float = 2.0  # The evidence of the first frame after a search is requested.
    max_overshoot_m: float = 0.15  # Beyond the last keyframe of a chain.
    max_hypothesis_count: int = 40
    min_relative_mass: float = 1e-3
    search_interval_views: float = 0.5  # Off the route, the entire update waits as long.
    search_keyframe_count: int = 768  # For each search.
    candidate_counts: tuple[int, int] = (3, 16)  # For each search: while on, and off the route.
    initial_candidate_count: int = 160


FILTER = FilterParameters()


class Belief(NamedTuple):
    """The hypotheses in order of decreasing mass, with their alignments to the current view."""

    rows: Indices
    offsets: Doubles
    """In m beyond each keyframe."""
    masses: Doubles
    """Conditional on being on the route."""
    scores: Doubles
    yaws: Doubles
    """The robot's yaw relative to each keyframe, in rad."""
    steering_errors: Doubles
    """As `yaws`, plus the parallax of the lateral offset."""


@njit(cache=True)
def select_rows(nodes: Nodes, rows: Indices, route_id: int, excluded_rows: Indices) -> Indices:
    """Return those of `rows` that belong to the route `route_id` and are not excluded."""
    selected, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        is_allowed = nodes[row].route == route_id
        for excluded_row in excluded_rows:
            is_allowed &= excluded_row != row
        selected[count], count = row, count + is_allowed
    return selected[:count]


@njit(cache=True, error_model="numpy")
def move_hypotheses(
    nodes: Nodes,
    belief: Belief,
    distance: float,
    diffusion: float,
    mass_scale: float,
    candidates: Indices,
    candidate_mass: float,
    start: int,
    end: int,
) -> tuple[Indices, Doubles, Doubles]:
    """Move `belief` by `distance` m, diffuse it, add `candidates`, and merge duplicates.

    Returns the rows, offsets and masses. A hypothesis that overshoots a chain is dropped, unless
    that chain ends at `end`.
    """
    moved_count, count = 3 * len(belief.rows), 0
    capacity = moved_count + len(candidates)
    rows, offsets, masses = np.empty(capacity, np.int64), np.zeros(capacity), np.zeros(capacity)
    for i in range(capacity):
        if i < moved_count:
            source, direction = belief.rows[i // 3], i % 3 - 1
            jump = max(nodes[source].step, FILTER.view_distance_m)
            offset = belief.offsets[i // 3] + distance + direction * jump
            mass = mass_scale * belief.masses[i // 3]
            mass *= diffusion if direction else 1 - 2 * diffusion
        else:
            source, offset, jump = candidates[i - moved_count], 0.0, 0.0
            mass = candidate_mass * (FILTER.start_weight if source == start else 1.0) + 1e-300
        row, offset = move_along(nodes, source, offset)
        is_beyond = nodes[row].successor == NO_KEYFRAME and offset > FILTER.max_overshoot_m
        if mass > 0 and not (is_beyond and row != end):
            slot = 0
            while slot < count and rows[slot] != row:
                slot += 1
            rows[slot], count = row, max(count, slot + 1)
            masses[slot] += mass
            offsets[slot] += mass * min(max(offset, -jump), jump + FILTER.max_overshoot_m)
    for slot in range(count):
        offsets[slot] /= masses[slot]
    return rows[:count], offsets[:count], masses[:count]


@njit(cache=True, error_model="numpy")
def compute_match_ratios(
    scores: Floats, owners: Indices, median_score: float, is_tracking: bool, is_occluded: bool
) -> tuple[Indices, Doubles]:
    """Return each hypothesis's best view, and the mismatch off the route over that of this view.

    View i has `scores[i]`, and belongs to the hypothesis `owners[i]`. `median_score` is that of
    unrelated views.
    """
    best_views, best_mismatch = np.empty(owners[-1] + 1, np.int64), np.inf
    for i, owner in enumerate(owners):
        if i == 0 or owner != owners[i - 1] or scores[i] > scores[best_views[owner]]:
            best_views[owner] = i
        best_mismatch = min(best_mismatch, 1 + FILTER.mismatch_offset - scores[i])
    off_mismatch = FILTER.mismatch_offset + max(
        FILTER.off_route_median_ratio * (1 - median_score), FILTER.off_route_min_mismatch
    )
    if is_tracking:  # A much better match elsewhere puts the tracked position in doubt.
        off_mismatch = min(off_mismatch, FILTER.off_route_best_ratio * best_mismatch)
    ratios = np.empty(len(best_views))
    for i, view in enumerate(best_views):
        mismatch = (1 + FILTER.mismatch_offset - scores[view]) / FILTER.equal_mismatch_ratio
        ratios[i] = max(off_mismatch / max(mismatch, best_mismatch), 1.0 if is_occluded else 0.0)
    return best_views, ratios


@njit(cache=True, error_model="numpy")
def weigh_masses(masses: Doubles, ratios: Doubles, view_count: float) -> float:
    """Apply the likelihoods of `view_count` views. Return the probability of being on the route."""
    off_mass, total_mass = 1.0, 0.0
    for i in range(len(masses)):
        off_mass -= masses[i]
        masses[i] *= ratios[i] ** (FILTER.likelihood_exponent * view_count)
        total_mass += masses[i]
    return total_mass / (total_mass + max(off_mass, 0.0))


@njit(cache=True, error_model="numpy")
def prefer_start(rows: Indices, masses: Doubles, ratios: Doubles, positions: Doubles) -> None:
    """Suppress the `masses` far along the route if its start matches about as well as any.

    A route may pass its own start again, and no view tells the two apart.
    """
    max_ratio = start_ratio = 0.0
    for i, row in enumerate(rows):
        max_ratio = max(max_ratio, ratios[i])
        if positions[row] < FILTER.start_length_m:
            start_ratio = max(start_ratio, ratios[i])
    if start_ratio > max(max_ratio / FILTER.start_mismatch_ratio, 1.0):
        for i, row in enumerate(rows):
            masses[i] *= 1.0 if positions[row] < FILTER.min_loop_length_m else 1e-9


@njit(cache=True, error_model="numpy")
def select_hypotheses(
    hypotheses: tuple[Indices, Doubles, Doubles],
    best_views: Indices,
    matches: Matches,
    pivot_yaws: Doubles,
    min_relative_mass: float,
    column_angle: float,
    is_occluded: bool,
) -> tuple[Indices, Doubles]:
    """Return the rows of the heaviest `hypotheses`, and the other fields of their `Belief`."""
    rows, offsets, masses = hypotheses
    order, count, total_mass = np.empty(len(rows), np.int64), 0, 0.0
    for i in range(len(rows)):  # An insertion sort, by decreasing mass.
        slot = i
        while slot and masses[order[slot - 1]] < masses[i]:
            order[slot], slot = order[slot - 1], slot - 1
        order[slot] = i
    for i in order[: FILTER.max_hypothesis_count]:
        if masses[i] >= min_relative_mass * masses[order[0]]:
            count, total_mass = count + 1, total_mass + masses[i]
    kept_rows, values = np.empty(count, np.int64), np.empty((5, count))
    low, high = FILTER.occluded_scores
    for slot, i in enumerate(order[:count]):
        view, angle = best_views[i], column_angle
        if is_occluded:
            angle *= min(max((matches.scores[view] - low) / (high - low), 0.0), 1.0)
        kept_rows[slot], values[0, slot] = rows[i], offsets[i]
        values[1, slot], values[2, slot] = masses[i] / total_mass, matches.scores[view]
        values[3, slot] = angle * matches.shifts[view] - pivot_yaws[view]
        values[4, slot] = angle * matches.floor_shifts[view] - pivot_yaws[view]
    return kept_rows, values
