"""The two sources of geometry, a stereo pair and a depth image, behind one interface."""

import math
from abc import ABC, abstractmethod

import cv2
import numpy as np

from dn_ros.features.camera import Image
from dn_ros.features.records import Floats
from dn_ros.obstacles import matching, regions
from dn_ros.obstacles.blank_faces import fill_blank_faces
from dn_ros.obstacles.blank_surfaces import compute_profiles, find_blank_surfaces
from dn_ros.obstacles.floor import SEARCH_LEVEL_COUNT
from dn_ros.obstacles.matching import COLUMN_COUNT, COLUMN_U, WINDOW_U, WINDOW_V
from dn_ros.obstacles.projection import (
    CENTER_COLUMN,
    CENTER_ROW,
    HEIGHT_PX,
    WIDTH_PX,
    Doubles,
    FloorProjection,
    Intrinsics,
    Plane,
    evaluate_plane,
)
from dn_ros.obstacles.scan import Scan, cluster_points, map_to_beams, project_points
from ontogeny_common.errors import InvalidInputError

_SIZE = WIDTH_PX, HEIGHT_PX
_HEIGHT_THRESHOLD_RATIO = 0.7  # Of `min_height`, so that an obstacle of that height has points.
_MAX_HEIGHT_ABOVE_CAMERA_M = 0.5
_MIN_FLOOR_OFFSET_PX = 0.4  # The disparity by which an obstacle point exceeds the floor.
_MATCH_ERROR_PX = 1.0  # The spread of the disparities on a weak texture.
_MIN_CLUSTER_SIZE = 2
_MIN_MEASURED_FRACTION = 0.1  # Of the lower half of a column that is not obscured.
_MAX_UNMATCHED_FRACTION = 0.7  # Likewise.
_FLOOR_SEARCH_RADIUS_PX = 5
_FLOOR_SEARCH_OFFSET = np.array([0.0, 0.0, _FLOOR_SEARCH_RADIUS_PX])

_PIXEL_V, _PIXEL_U = (
    np.indices((HEIGHT_PX, WIDTH_PX)).reshape(2, -1) - np.array([[CENTER_ROW], [CENTER_COLUMN]])
).astype(np.float32)
_DEPTH_SAMPLE_STRIDE = 7  # Coprime with the width, so that the samples cover every column.


class View(ABC):
    """One frame. It is also the `FloorEvidence` of that frame."""

    @abstractmethod
    def compute_row_scores(self) -> Floats:
        """Return the v-disparity image."""

    @abstractmethod
    def measure_all(self) -> tuple[Floats, Floats, Floats]:
        """Return u, v and d of the measurements at any disparity."""

    @abstractmethod
    def measure_near(self, plane: Plane) -> tuple[Floats, Floats, Floats]:
        """Return u, v and d of the measurements near `plane`."""

    @abstractmethod
    def find_obstacles(self, projection: FloorProjection, min_height: float) -> Scan:
        """Return what is higher than `min_height` m. Without a floor plane, every point is."""


def _cluster_obstacles(
    u: Floats, v: Floats, d: Floats, error_px: float, projection: FloorProjection, min_height: float
) -> Doubles:
    points = project_points(
        u, v, d, projection.plane, _MIN_FLOOR_OFFSET_PX, projection.camera_matrix
    )
    min_z = _HEIGHT_THRESHOLD_RATIO * min_height if projection.has_floor else -math.inf
    max_z = projection.height + _MAX_HEIGHT_ABOVE_CAMERA_M
    error_per_m = error_px / (projection.intrinsics.fx * projection.intrinsics.baseline)
    return cluster_points(points, min_z, max_z, _MIN_CLUSTER_SIZE, error_per_m)


class StereoView(View):
    """A rectified gray pair."""

    def __init__(self, left: Image, right: Image) -> None:
        if left.shape != (HEIGHT_PX, WIDTH_PX):
            left, right = (
                cv2.resize(image, _SIZE, interpolation=cv2.INTER_AREA) for image in (left, right)
            )
        self._left = left
        self._left_responses = matching.compute_responses(self._left)
        self._right_responses = matching.compute_responses(right)
        self._left_cells = matching.split_cells(self._left_responses)
        right_cells = matching.split_cells(self._right_responses)
        self._matches = matching.match_upright_windows(self._left_cells, right_cells)
        self._is_upright, self._floor_energies = regions.find_upright_windows(self._matches)

    def _match_along(self, plane: Plane, radius: int) -> matching.Costs:
        sheared = matching.split_cells(matching.shear_responses(self._right_responses, plane))
        return matching.compute_costs(self._left_cells, sheared, -radius, 2 * radius + 1)

    def compute_row_scores(self) -> Floats:
        """Return the correlation of each row at each disparity."""
        windows = self._is_upright.reshape(-1, COLUMN_COUNT).astype(np.uint8)
        is_upright = cv2.resize(
            cv2.dilate(windows, np.ones((2, 5), np.uint8), anchor=(4, 1)), _SIZE
        )
        left = np.where(is_upright, np.float32(0), self._left_responses)
        return matching.correlate_rows(left, self._right_responses, SEARCH_LEVEL_COUNT)

    def measure_all(self) -> tuple[Floats, Floats, Floats]:
        """Return the reliable matches of upright windows."""
        disparities = self._matches.disparities  # As the floor's too, so that no region floats.
        return WINDOW_U, WINDOW_V, regions.filter_regions(disparities, self._matches, disparities)

    def measure_near(self, plane: Plane) -> tuple[Floats, Floats, Floats]:
        """Match the windows along `plane`."""
        costs = self._match_along(plane, _FLOOR_SEARCH_RADIUS_PX)
        first = evaluate_plane(plane - _FLOOR_SEARCH_OFFSET, WINDOW_U, WINDOW_V)
        disparities, _ = matching.select_disparities(costs, first, self._floor_energies)
        return WINDOW_U, WINDOW_V, disparities

    def find_obstacles(self, projection: FloorProjection, min_height: float) -> Scan:
        """Combine the matched windows with the blank surfaces."""
        floor_disparities = evaluate_plane(projection.plane, WINDOW_U, WINDOW_V)
        candidates, is_floor, is_unmatched = regions.compare_with_floor(
            self._matches, self._match_along(projection.plane, 0)[0], floor_disparities
        )
        disparities = regions.filter_regions(candidates, self._matches, floor_disparities)
        if projection.has_floor:
            profiles, intrinsics = compute_profiles(self._left), projection.intrinsics
            bases, is_obscured = find_blank_surfaces(profiles, is_floor, disparities, projection)
            regions.mark_columns(is_unmatched, _MAX_UNMATCHED_FRACTION, is_obscured)
            if regions.is_blind(self._matches, is_floor, disparities, len(bases) > 0):
                is_obscured[:] = True
            disparities = fill_blank_faces(
                disparities,
                is_floor,
                profiles,
                projection.plane,
                intrinsics.baseline,
                intrinsics.fy,
            )
        else:
            bases, is_obscured = np.zeros((0, 3)), np.zeros(len(COLUMN_U), np.bool_)
            regions.mark_columns(np.isnan(disparities), 1 - _MIN_MEASURED_FRACTION, is_obscured)
        points = _cluster_obstacles(
            WINDOW_U, WINDOW_V, disparities, _MATCH_ERROR_PX, projection, min_height
        )
        is_obscured = map_to_beams(is_obscured, COLUMN_U, projection.intrinsics.fx)
        return Scan(np.concatenate([points, bases]), is_obscured)


class DepthView(View):
    """A depth image in metres. As in REP 117, +inf is too far, and NaN or 0 is no measurement."""

    def __init__(self, depth: Floats, intrinsics: Intrinsics) -> None:
        if np.ndim(depth) != 2 or not np.size(depth):
            raise InvalidInputError(
                f"A depth image must have rows and columns, not the shape {np.shape(depth)}."
            )
        depth = cv2.resize(
            np.asarray(depth, np.float32), _SIZE, interpolation=cv2.INTER_NEAREST_EXACT
        )
        self._is_measured = depth > 1e-3
        scale = intrinsics.fx * intrinsics.baseline
        self._disparities = (scale / np.where(self._is_measured, depth, np.inf)).astype(np.float32)

    def compute_row_scores(self) -> Floats:
        """Return the histogram of each row's disparities."""
        levels = np.minimum(np.rint(self._disparities), SEARCH_LEVEL_COUNT - 1).astype(np.int64)
        bins = levels + SEARCH_LEVEL_COUNT * np.arange(HEIGHT_PX)[:, None]
        counts = np.bincount(bins.ravel(), minlength=HEIGHT_PX * SEARCH_LEVEL_COUNT)
        return (counts.reshape(HEIGHT_PX, -1) / WIDTH_PX).astype(np.float32)

    def measure_all(self) -> tuple[Floats, Floats, Floats]:
        """Return a regular sample of the pixels."""
        u, v, d = (
            values.ravel()[::_DEPTH_SAMPLE_STRIDE].copy()
            for values in (_PIXEL_U, _PIXEL_V, self._disparities)
        )
        return u, v, d

    def measure_near(self, plane: Plane) -> tuple[Floats, Floats, Floats]:
        """Return the same sample for every `plane`."""
        return self.measure_all()

    def find_obstacles(self, projection: FloorProjection, min_height: float) -> Scan:
        """Cluster the pixels above the floor."""
        disparities = self._disparities.ravel()
        points = _cluster_obstacles(_PIXEL_U, _PIXEL_V, disparities, 0.0, projection, min_height)
        is_obscured = self._is_measured[HEIGHT_PX // 2 :].mean(axis=0) < _MIN_MEASURED_FRACTION
        return Scan(
            points, map_to_beams(is_obscured, _PIXEL_U[:WIDTH_PX], projection.intrinsics.fx)
        )
