"""The geometric outputs of `dn_node`: the nearest range, the obstacle scan and the disparity."""

import math
from array import array
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image, LaserScan, Range, RegionOfInterest
from std_msgs.msg import Header
from stereo_msgs.msg import DisparityImage

from dn_ros.features.binocular import DISPARITY_LEVELS
from dn_ros.features.geometry import CameraGeometry
from dn_ros.features.records import DisparityMap
from dn_ros.features.stereo import StereoMatcher
from dn_ros.obstacles import ObstacleFrame
from dn_ros.obstacles.scan import BEAM_ANGLES_RAD, BEAM_WIDTH_RAD, MAX_RANGE_M, MIN_RANGE_M
from ontogeny_common.nodes.base import OntogenyNode

_INVALID_DISPARITY = -1.0  # Below `min_disparity`.
_DISPARITY_RESOLUTION_PX = 1 / 16


class ObstacleOutputPublisher:
    """Publishes `dn/range`, and `dn/obstacles` and `dn/disparity` while they have subscribers.

    An empty `range_frame_id` selects the camera's frame, without `_optical`.
    """

    def __init__(self, node: OntogenyNode[Any], range_frame_id: str) -> None:
        self._range_frame_id = range_frame_id
        self._range_publisher = node.create_publisher(Range, "dn/range", 10)
        self._scan_publisher = node.create_publisher(LaserScan, "dn/obstacles", 10)
        self._disparity_publisher = node.create_publisher(DisparityImage, "dn/disparity", 2)
        self._matcher = StereoMatcher()

    def publish_frame(self, header: Header, frame: ObstacleFrame | None, is_frozen: bool) -> None:
        """Publish `frame`, whose image has `header`. Distances need a calibration."""
        if frame is None:
            return
        if frame.is_metric:
            frame_id = self._range_frame_id or header.frame_id.replace("_optical", "")
            range_header = Header(stamp=header.stamp, frame_id=frame_id)
            self._range_publisher.publish(make_range_message(range_header, frame, is_frozen))
            if self._scan_publisher.get_subscription_count():
                self._scan_publisher.publish(make_scan_message(range_header, frame, is_frozen))
        if frame.stereo_pair and self._disparity_publisher.get_subscription_count():
            disparity_map = self._matcher.compute_disparity_map(*frame.stereo_pair)
            self._disparity_publisher.publish(
                make_disparity_message(header, disparity_map, frame.image_size, frame.geometry)
            )


def make_range_message(header: Header, frame: ObstacleFrame, is_frozen: bool) -> Range:
    """Build the distance to the nearest obstacle in the field of view, by REP 117."""
    return Range(
        header=header,
        radiation_type=Range.INFRARED,
        field_of_view=2 * frame.projection.half_field_of_view,
        min_range=MIN_RANGE_M,
        max_range=MAX_RANGE_M,
        range=math.nan if is_frozen else frame.compute_nearest_range(),
    )


def make_scan_message(header: Header, frame: ObstacleFrame, is_frozen: bool) -> LaserScan:
    """Build a scan of the field of view, by REP 117. Its beams are simultaneous."""
    beams = frame.beams_in_view
    angles, ranges = BEAM_ANGLES_RAD[beams], frame.compute_ranges()[beams]
    return LaserScan(
        header=header,
        angle_min=float(angles[0]),
        angle_max=float(angles[-1]),
        angle_increment=BEAM_WIDTH_RAD,
        range_min=MIN_RANGE_M,
        range_max=MAX_RANGE_M,
        ranges=array("f", [math.nan] * len(ranges) if is_frozen else ranges),
    )


def make_disparity_message(
    header: Header,
    disparity_map: DisparityMap,
    image_size: tuple[int, int],
    geometry: CameraGeometry | None,
) -> DisparityImage:
    """Build the disparities at the left image's size. Without a calibration, f and t are 0."""
    width, height = image_size
    scale = width / disparity_map.image_width_px
    is_valid = disparity_map.valid & disparity_map.is_related
    cells = np.where(is_valid, scale * disparity_map.disparity, _INVALID_DISPARITY).astype("<f4")
    pixels = cv2.resize(cells, image_size, interpolation=cv2.INTER_NEAREST_EXACT)
    image = Image(header=header, height=height, width=width, encoding="32FC1", step=4 * width)
    image.data = array("B", pixels.tobytes())
    return DisparityImage(
        header=header,
        image=image,
        f=geometry.focal_length * width if geometry else 0.0,
        t=(geometry and geometry.baseline) or 0.0,
        valid_window=RegionOfInterest(width=width, height=height),
        min_disparity=0.0,
        max_disparity=scale * (DISPARITY_LEVELS - 1),
        delta_d=scale * _DISPARITY_RESOLUTION_PX,
    )
