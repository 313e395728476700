"""Extraction of the numeric fields of a message."""

import math

import numpy as np
from ontogeny.msg import DnErrors
from sensor_msgs.msg import Imu, LaserScan, Temperature

from ae_ros.decoding.numeric_fields import read_numbers


def test_headers_covariances_and_scan_geometry_are_excluded():
    assert len(read_numbers(Imu(), "").names) == 10
    assert read_numbers(Temperature(temperature=3.0, variance=1.0), "").names == ("temperature",)
    assert read_numbers(DnErrors(), "").names == tuple(DnErrors.get_fields_and_field_types())
    ranges = [math.nan, math.inf, -math.inf, 0.0, 2.0]
    values = read_numbers(LaserScan(range_min=0.1, range_max=9.0, ranges=ranges), "").values
    np.testing.assert_array_equal(values, [math.nan, math.inf, -math.inf, math.nan, 2])
