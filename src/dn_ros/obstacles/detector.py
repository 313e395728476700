"""The obstacle detector: frames in, obstacle points and a decision about the path out."""

import math
from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dn_ros.features.camera import MAX_FRAME_GAP_S, Image
from dn_ros.features.geometry import CameraGeometry
from dn_ros.features.records import Floats
from dn_ros.obstacles.floor import FloorTracker
from dn_ros.obstacles.frame import ObstacleFrame
from dn_ros.obstacles.memory import PointMemory
from dn_ros.obstacles.occlusion import find_hidden_beams
from dn_ros.obstacles.path import compute_path_distances
from dn_ros.obstacles.projection import HEIGHT_PX, WIDTH_PX, Doubles, FloorProjection, Intrinsics
from dn_ros.obstacles.scale import BaselineEstimator
from dn_ros.obstacles.settings import DetectorSettings
from dn_ros.obstacles.views import DepthView, StereoView, View

_REACTION_TIME_S = 0.3
_MAX_EARLY_STOP_M = 1.45  # For a low obstacle that is about to leave the image.
_RELEASE_DISTANCE_M, _RELEASE_HALF_WIDTH_M = 0.1, 0.02  # Added while blocked.
_RELEASE_DELAY_S = 0.35


class ObstacleDetector:
    """Finds what stands above the floor. It needs no training, and reads no clock."""

    def __init__(self, settings: DetectorSettings) -> None:
        self._settings = settings
        self._trackers: defaultdict[tuple[type[View], float], FloorTracker] = defaultdict(
            FloorTracker
        )
        self._baseline_estimator = BaselineEstimator()
        self._frame: ObstacleFrame | None = None
        self._time, self._max_range_error = -math.inf, 1.0
        self.clear_memory()

    def clear_memory(self) -> None:
        """Forget the obstacles of earlier frames. The floor plane is kept."""
        self._memory = PointMemory()
        self._reason, self._blocked_time = "", -math.inf

    def process_frame(
        self,
        time: float,
        image_size: tuple[int, int],
        geometry: CameraGeometry | None,
        stereo_pair: tuple[Image, Image] | None = None,
        depth: Floats | None = None,
        motion: tuple[float, float, float] = (0.0, 0.0, 0.0),
        depth_focal_length: float | None = None,
    ) -> ObstacleFrame | None:
        """Find the obstacles in `depth` (metres), or else in the rectified gray `stereo_pair`.

        Both may be resized from the camera's `image_size` (width, height). `motion` is the base's
        displacement since the last frame: forward and left in m, and yaw in rad. With
        `depth_focal_length`, in image widths, `depth` has its own field of view. Returns None
        without either input, or if the detector is disabled.
        """
        interval, previous = time - self._time, self._frame
        self._time, self._frame = time, None
        if not (0 <= interval <= MAX_FRAME_GAP_S and math.isfinite(sum(motion))):
            self.clear_memory()
            motion = (0.0, 0.0, 0.0)
        if not self._settings.enabled:
            return None
        view_geometry, view_size = geometry, image_size
        if depth is not None and depth_focal_length:
            view_geometry = CameraGeometry(
                depth_focal_length, geometry.baseline if geometry else None
            )
            view_size = depth.shape[1], depth.shape[0]
        intrinsics = Intrinsics.from_geometry(view_geometry, view_size, is_depth=depth is not None)
        is_unscaled = depth is None and not (geometry and geometry.baseline)
        if is_unscaled:
            baseline = self._baseline_estimator.baseline
            intrinsics = replace(intrinsics, baseline=baseline, camera_offset=baseline / 2)
        view: View
        if depth is not None:
            view = DepthView(depth, intrinsics)
        elif stereo_pair is not None:
            view = StereoView(*stereo_pair)
        else:
            return None
        forward, left, yaw = map(float, motion)
        # The disparities of a depth image, and so its plane, scale with the focal length.
        tracker = self._trackers[type(view), round(intrinsics.fx) if depth is not None else 0]
        plane = tracker.estimate_plane(view, intrinsics, math.hypot(forward, left))
        if plane is not None and previous and not previous.projection.has_floor:
            self.clear_memory()  # It holds points of the floor.
        projection = FloorProjection(intrinsics, plane)
        scan = view.find_obstacles(projection, self._settings.min_height)
        if is_unscaled and projection.has_floor:
            self._baseline_estimator.add_frame(scan.points, forward, yaw)
        self._max_range_error = self._baseline_estimator.max_range_error if is_unscaled else 1.0
        self._frame = ObstacleFrame(
            *self._memory.update_points(scan, projection, (forward, left, yaw), float(interval)),
            scan.is_obscured,
            projection,
            geometry,
            view_geometry is not None and not is_unscaled,
            image_size,
            stereo_pair,
        )
        return self._frame

    def is_path_obstructed(self, path: Doubles) -> bool:
        """Return whether an obstacle is on `path` at any distance."""
        if self._frame is None:
            return False
        distances = compute_path_distances(self._frame.points, path, self._settings.half_width)
        return bool(np.isfinite(distances).any())

    def check_path(self, path: ArrayLike, speed: float) -> str:
        """Return why the robot must not follow `path` at the intended `speed` in m/s, or "".

        `path` has rows of x and y, from (0, 0). What lies beyond its end does not block.
        Call it once per frame, since it has hysteresis.
        """
        if self._frame is None:
            return ""
        if reason := self._find_obstruction(self._frame, np.array(path, float, order="C"), speed):
            self._reason, self._blocked_time = reason, self._time
        elif self._time - self._blocked_time > _RELEASE_DELAY_S:
            self._reason = ""
        return self._reason

    def _find_obstruction(self, frame: ObstacleFrame, path: Doubles, speed: float) -> str:
        settings, projection, is_blocked = self._settings, frame.projection, bool(self._reason)
        half_width = settings.half_width + is_blocked * _RELEASE_HALF_WIDTH_M
        distances = compute_path_distances(frame.points, path, half_width)
        margin = abs(speed) * _REACTION_TIME_S + speed * speed / (2 * settings.braking)
        margin *= self._max_range_error  # At an unknown scale, only the clearance may shrink.
        nearest = math.inf
        for distance, height in zip(distances.tolist(), frame.heights.tolist(), strict=True):
            if distance < nearest:
                limit = settings.clearance + margin
                if projection.has_floor:  # Stop before a low obstacle leaves the image.
                    exit_distance = (projection.height - height) / projection.view_slope
                    limit = max(min(exit_distance + margin, _MAX_EARLY_STOP_M), limit)
                if distance < limit + is_blocked * _RELEASE_DISTANCE_M:
                    nearest = distance
        if nearest < math.inf:
            return f"An obstacle is on the path, {nearest:.1f} m ahead."
        if not frame.has_obscured_beam:
            return ""
        x, y = path[np.abs(np.hypot(*path.T) - settings.clearance).argmin()]
        if frame.is_direction_unknown(math.atan2(y, x)) and (
            np.hypot(*np.diff(path, axis=0).T).sum() >= settings.clearance
        ):
            return "Something near or without texture hides the floor ahead."
        return ""


def warm_up() -> None:
    """Compile or load every kernel, so that no real frame is delayed."""
    texture = np.random.default_rng(0).integers(0, 256, (HEIGHT_PX, WIDTH_PX), np.uint8)
    left = cv2.blur(texture, (2, 2))
    shear = np.array([[1, -0.25, 0], [0, 1, 0]])
    pair = left, cv2.warpAffine(left, shear, (WIDTH_PX, HEIGHT_PX))
    detector = ObstacleDetector(DetectorSettings())
    for depth in (None, np.zeros((1, 1), np.float32)):
        frame = detector.process_frame(0.0, (WIDTH_PX, HEIGHT_PX), None, pair, depth)
        assert frame is not None
        find_hidden_beams(frame)
        detector.check_path([(0, 0), (1, 0)], 0.0)
