"""Normalized correlation of views under a horizontal shift and a shear.

A yaw shifts every band of a view equally. A lateral offset shifts the floor in proportion to its
distance below the horizon, which is a shear. Both are positive when the robot is turned or
displaced to the left of the keyframe. Shifts are in columns.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from dn_ros.features.records import Floats
from dn_ros.features.view_descriptor import VIEW_SHAPE, View
from ontogeny_common.runtime.jit import njit

type Indices = NDArray[np.int64]
type Cells = NDArray[np.int16]


class MatchingParameters(NamedTuple):
    """Constants of view matching. A score is a correlation less the penalties."""

    max_shift_columns: int = 11
    max_shear_columns: int = 14  # At the bottom band.
    shear_step_columns: int = 2
    band_shear_ratios: tuple[float, ...] = (0.0, 0.1, 0.3, 0.55, 0.8, 1.0)
    max_shift_penalty: float = 0.06
    max_shear_penalty: float = 0.04
    softmax_temperature: float = 0.02  # Of the scores over which the alignment is averaged.
    noise_energy: float = 2000.0  # Added to each sum, so that featureless views match each other.
    min_cell_variation: float = 0.35  # A cell's deviation over its norm, at which its weight is 0,
    full_cell_variation: float = 0.6  # and at which it is 1.


MATCHING = MatchingParameters()

_BANDS, _COLUMNS, _CHANNELS = VIEW_SHAPE
_MAX_OFFSET = MATCHING.max_shift_columns + MATCHING.max_shear_columns
_BAND_SIZE = _COLUMNS * _CHANNELS
_MASK_SCALE = 16  # The largest at which a band's inner product fits in 32 bits.
_PADDED_SHIFT_COUNT, _OFFSET_COUNT = 24, 56  # Rounded up to whole vectors.
_SHIFTS = np.arange(-MATCHING.max_shift_columns, MATCHING.max_shift_columns + 1)
_SHEARS = np.arange(
    -MATCHING.max_shear_columns, MATCHING.max_shear_columns + 1, MATCHING.shear_step_columns
)
_FIRST_OFFSETS = MATCHING.max_shear_columns + np.round(
    np.outer(_SHEARS, MATCHING.band_shear_ratios)
).astype(np.int64)
"""For each shear and band, the index of the offset that belongs to the first shift."""
_PENALTIES = np.add.outer(
    MATCHING.max_shear_penalty * (_SHEARS / _SHEARS[-1]) ** 2,
    MATCHING.max_shift_penalty * (np.resize(_SHIFTS, _PADDED_SHIFT_COUNT) / _SHIFTS[-1]) ** 2,
).astype(np.float32)

_COARSE_COLUMNS, _COARSE_CHANNELS = _COLUMNS // 2, 18
COARSE_SIZE = _COARSE_COLUMNS * _COARSE_CHANNELS
_COARSE_SHIFT_COUNT = 2 * (MATCHING.max_shift_columns // 2) - 1
UNIT_MASK: Floats = np.ones((_BANDS, _COLUMNS), np.float32)


class Matches(NamedTuple):
    """One element for each keyframe."""

    scores: Floats
    shifts: Floats
    """The shift of the top band, which measures yaw."""
    floor_shifts: Floats
    """The shift of the bottom band, which adds the parallax of a lateral offset."""


@njit(cache=True, fastmath=True)
def _sum_bands(sums: Floats, totals: Floats) -> None:
    """Write the total over the bands, for each shear and shift."""
    for shear in range(len(_SHEARS)):
        for shift in range(_PADDED_SHIFT_COUNT):
            totals[shear, shift] = MATCHING.noise_energy
        for band in range(_BANDS):
            first = index(_FIRST_OFFSETS[shear, band])
            for shift in range(_PADDED_SHIFT_COUNT):
                totals[shear, shift] += sums[band, first + index(shift)]


@njit(cache=True, fastmath=True)
def _correlate_energies(values: View, weights: Cells, other_mask: Floats, sums: Floats) -> None:
    """Write each band's energy of the weighted `values` under `other_mask`, at each offset."""
    squares, energies = np.empty(_BAND_SIZE, np.float32), np.empty(_COLUMNS, np.float32)
    for band in range(_BANDS):
        for i in range(_BAND_SIZE):
            squares[i] = np.int32(values[band, i] * values[band, i] * weights[band, i])
        for x in range(_COLUMNS):
            energy = np.float32(0)
            for channel in range(_CHANNELS):
                energy += squares[x * _CHANNELS + channel]
            energies[x] = energy * np.float32(1 / _MASK_SCALE)
        for offset in range(_OFFSET_COUNT):
            total = np.float32(0)
            for x in range(_COLUMNS):
                total += energies[x] * other_mask[band, x + offset]
            sums[band, offset] = total


@njit(cache=True, fastmath=True)
def _correlate_bands(live: Cells, values: View, weights: Cells, sums: Floats) -> None:
    """Write each band's inner product at each offset that some shift and shear can reach."""
    stored = np.empty(_BAND_SIZE, np.int16)
    for band in range(_BANDS):
        for i in range(_BAND_SIZE):
            stored[i] = values[band, i] * weights[band, i]
        margin = 2 * MATCHING.max_shear_columns - _FIRST_OFFSETS[-1, band]
        for offset in range(margin, 2 * _MAX_OFFSET + 1 - margin):
            start, total = index(offset * _CHANNELS), np.int32(0)
            for i in range(_BAND_SIZE):
                total = np.int32(total + live[band, start + index(i)] * stored[i])
            sums[band, offset] = np.float32(total) * np.float32(1 / _MASK_SCALE**2)


@njit(cache=True, fastmath=True, error_model="numpy")
def _select_alignment(
    scores: Floats, live_energy: Floats, stored_energy: Floats
) -> tuple[float, float, float]:
    """Normalize `scores` in place. Return the best, and the softmax mean of shift and shear."""
    maxima = np.full(_PADDED_SHIFT_COUNT, -2, np.float32)
    for shear in range(len(_SHEARS)):
        for shift in range(_PADDED_SHIFT_COUNT):
            norm = np.sqrt(live_energy[shear, shift] * stored_energy[shear, shift])
            scores[shear, shift] = score = scores[shear, shift] / norm - _PENALTIES[shear, shift]
            maxima[shift] = max(maxima[shift], score)
    best_score = maxima[0]
    for shift in range(len(_SHIFTS)):
        best_score = max(best_score, maxima[shift])
    temperature = np.float32(MATCHING.softmax_temperature)
    min_score, weight_sum, shift_sum, shear_sum = best_score - 5 * temperature, 0.0, 0.0, 0.0
    for shift in range(len(_SHIFTS)):
        for shear in range(len(_SHEARS) if maxima[shift] > min_score else 0):
            if scores[shear, shift] > min_score:
                weight = np.exp((scores[shear, shift] - best_score) / temperature)
                weight_sum += weight
                shift_sum += weight * _SHIFTS[shift]
                shear_sum += weight * _SHEARS[shear]
    return best_score, shift_sum / weight_sum, shear_sum / weight_sum


@njit(cache=True, fastmath=True, error_model="numpy")
def _match_views(
    view: View, views: View, indices: Indices, mask: Floats, visibility: Floats
) -> Floats:
    # Of the stored views, then of `view`. The first are in fixed point, for each channel.
    all_weights = np.empty((2, _BANDS, _BAND_SIZE), np.int16)
    padded_masks = np.zeros((2, _BANDS, _COLUMNS + _OFFSET_COUNT), np.float32)
    for band in range(_BANDS):
        for x in range(_COLUMNS):
            for side, weight in enumerate((mask[band, x], mask[band, x] * visibility[x])):
                level = np.int32(weight * _MASK_SCALE + 0.5)
                padded_masks[side, band, _MAX_OFFSET + x] = level / _MASK_SCALE
                for channel in range(_CHANNELS):
                    all_weights[side, band, x * _CHANNELS + channel] = level
    weights, live_weights = all_weights[0], all_weights[1]
    values, stored = view.reshape(_BANDS, -1), views.reshape(len(views), _BANDS, -1)
    live = np.zeros((_BANDS, _BAND_SIZE + 2 * _MAX_OFFSET * _CHANNELS), np.int16)
    sums = np.empty((_BANDS, _OFFSET_COUNT), np.float32)
    _correlate_energies(values, live_weights, padded_masks[0], sums)
    for band in range(_BANDS):
        for i in range(_BAND_SIZE):
            live[band, _MAX_OFFSET * _CHANNELS + i] = values[band, i] * live_weights[band, i]
        for offset in range(_MAX_OFFSET):  # A shift moves the two views in opposite directions.
            mirrored = 2 * _MAX_OFFSET - offset
            sums[band, offset], sums[band, mirrored] = sums[band, mirrored], sums[band, offset]
    tables = np.empty((3, len(_SHEARS), _PADDED_SHIFT_COUNT), np.float32)
    live_energy, stored_energy, scores = tables[0], tables[1], tables[2]
    _sum_bands(sums, live_energy)
    results = np.empty((3, len(indices)), np.float32)
    for result, keyframe in enumerate(indices):
        _correlate_energies(stored[keyframe], weights, padded_masks[1], sums)
        _sum_bands(sums, stored_energy)
        _correlate_bands(live, stored[keyframe], weights, sums)
        _sum_bands(sums, scores)
        score, shift, shear = _select_alignment(scores, live_energy, stored_energy)
        results[0, result], results[1, result], results[2, result] = score, shift, shift + shear
    return results


def match_views(
    view: View, views: View, indices: Indices, mask: Floats, visibility: Floats | None = None
) -> Matches:
    """Align `view` with each of `views[indices]`.

    `mask` has the weight of each cell in all views, and `visibility` that of each column of `view`.
    """
    results = _match_views(
        view, views, indices, mask, UNIT_MASK[0] if visibility is None else visibility
    )
    return Matches(results[0], results[1], results[2])


def compute_mask(views: View) -> Floats:
    """Return the weight of each cell: zero where `views` do not vary.

    Such cells show something that is fixed to the camera, such as the chassis or the lens's rim.
    """
    values = views.astype(np.float32)
    variation = np.sqrt(values.var(axis=0).sum(-1) / ((values**2).mean(axis=0).sum(-1) + 1))
    bounds = MATCHING.min_cell_variation, MATCHING.full_cell_variation
    return np.interp(variation, bounds, (0, 1)).astype(np.float32)


@njit(cache=True, fastmath=True)
def compute_contrast(view: View) -> float:
    """Return the standard deviation along a row of `view`, averaged over bands and channels."""
    contrast = 0.0
    for band in range(_BANDS):
        for channel in range(_CHANNELS):
            total = squares = 0
            for x in range(_COLUMNS):
                total, squares = (
                    total + view[band, x, channel],
                    squares + view[band, x, channel] ** 2,
                )
            contrast += math.sqrt(_COLUMNS * squares - total * total)
    return contrast / view.size


@njit(cache=True)
def pool_view(view: View) -> View:
    """Return the coarse descriptor: means over 2 columns and 2 bands, column by column."""
    sums = np.zeros((_COARSE_COLUMNS, _BANDS // 2, 6), np.int32)
    for band in range(_BANDS):
        for x in range(_COLUMNS):
            for channel in range(_CHANNELS):
                pooled_channel = channel if channel < 4 else channel - 4
                sums[x // 2, band // 2, pooled_channel] += view[band, x, channel]
    flat, coarse = sums.reshape(-1), np.empty(COARSE_SIZE, np.int8)
    for i in range(COARSE_SIZE):
        coarse[i] = (flat[i] + 4) // 8
    return coarse


@njit(cache=True, fastmath=True, error_model="numpy")
def score_coarse_views(coarse: View, coarse_views: View, indices: Indices) -> Floats:
    """Return the best correlation of `coarse` with each of `coarse_views[indices]`, over shifts."""
    live = np.zeros((_COARSE_SHIFT_COUNT, COARSE_SIZE), np.int16)
    gains = np.empty(_COARSE_SHIFT_COUNT, np.float32)
    for shift in range(_COARSE_SHIFT_COUNT):
        offset, live_energy = (shift - _COARSE_SHIFT_COUNT // 2) * _COARSE_CHANNELS, 1
        for i in range(max(-offset, 0), COARSE_SIZE - max(offset, 0)):
            live[shift, i] = coarse[i + offset]
            live_energy += live[shift, i] * live[shift, i]
        gains[shift] = 1 / math.sqrt(live_energy * (1 - abs(offset) / COARSE_SIZE))
    scores, stored = np.empty(len(indices), np.float32), np.empty(COARSE_SIZE, np.int16)
    for result, keyframe in enumerate(indices):
        energy, best = np.int32(1), np.float32(-1e9)
        for i in range(COARSE_SIZE):
            stored[i] = coarse_views[keyframe, i]
            energy = np.int32(energy + stored[i] * stored[i])
        for shift in range(_COARSE_SHIFT_COUNT):
            total = np.int32(0)
            for i in range(COARSE_SIZE):
                total = np.int32(total + live[shift, i] * stored[i])
            best = max(best, gains[shift] * np.float32(total))
        scores[result] = best / np.sqrt(np.float32(energy))
    return scores
