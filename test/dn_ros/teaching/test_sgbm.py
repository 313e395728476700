import math

import pytest

from dn_ros.teaching.sgbm import SgbmTeacher, compute_sgbm_disparity
from support.driving import render_wall


def test_sgbm_returns_disparity_of_nearest_subwindow():
    images, near_images = render_wall(0, 4), render_wall(300, 17)
    for image, near_image in zip(images, near_images, strict=True):
        image[64:] = near_image[64:]
    assert compute_sgbm_disparity(*images, 32) == pytest.approx(17, abs=0.25)


@pytest.mark.parametrize("label_quota, expected_count", [(4, 8), (math.inf, 44)])
def test_labels_become_sparse_after_the_quota(label_quota, expected_count):
    teacher, pair = SgbmTeacher(0.25, 32, label_quota), render_wall(0)
    labels = [teacher.compute_label(frame / 8, *pair) for frame in range(88)]
    assert [label for label in labels if label is not None] == [
        pytest.approx(6, abs=0.2)
    ] * expected_count
