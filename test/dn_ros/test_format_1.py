"""Models saved in format 1 load, predict and learn as they did when they were saved."""

import pytest

from dn_ros.network.network import Network
from ontogeny_common.models import load_model
from support.model_fixtures import FIXTURE_ROOT, assert_recorded_predictions

FIXTURE_DIRECTORY = FIXTURE_ROOT / "format-1"


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_format_1_model_reproduces_its_recorded_predictions(preset):
    network = load_model(FIXTURE_DIRECTORY / f"dn-{preset}.model", "dn", Network)
    assert (network.settings.preset, network.learned_frame_count) == (preset, 60)
    assert (network.settings.retina.shift, network.settings.motors.voting) == (0, False)
    assert_recorded_predictions(network, FIXTURE_DIRECTORY / f"dn-{preset}.json")
