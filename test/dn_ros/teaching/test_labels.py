import math

import pytest

from dn_ros.network.signals import Supervision
from dn_ros.teaching.labels import convert_twist_to_labels
from dn_ros.teaching.settings import LabelSettings
from ontogeny_common.errors import InvalidInputError


@pytest.mark.parametrize(
    ("linear", "angular", "heading", "stop"),
    [
        (0.3, 0.21, "left", False),
        (0.3, 0.2, "straight", False),
        (0.3, -0.2, "straight", False),
        (0.01, -0.21, "right", False),
        (0.0, 0.5, "left", True),
        (-0.0, 0.0, "straight", True),
    ],
)
def test_twist_converts_to_heading_and_stop_labels(linear, angular, heading, stop):
    expected = Supervision(None, heading, stop, angular, linear)
    assert convert_twist_to_labels(linear, angular, LabelSettings()) == expected


def test_label_thresholds_follow_settings():
    labels = convert_twist_to_labels(0.04, 0.1, LabelSettings(left_above=0.05, stop_speed=0.05))
    assert (labels.heading, labels.stop, labels.linear) == ("left", True, 0)


@pytest.mark.parametrize("twist", [(math.nan, 0), (0.2, math.inf), (1e9, 0)])
def test_non_finite_or_out_of_range_twist_is_rejected(twist):
    with pytest.raises(InvalidInputError):
        convert_twist_to_labels(*twist, LabelSettings())
