"""Models saved in format 2 open whole, and predict and drive as they did when they were saved."""

import json
from dataclasses import asdict

import pytest

from dn_ros import Driver
from dn_ros.network.network import Network
from ontogeny_common.modelfile import get_model_format
from ontogeny_common.models import load_model
from support.arena import ArenaRobot, create_polyline
from support.lessons import pack_records, read_packed
from support.model_fixtures import FIXTURE_ROOT, assert_recorded_predictions

FIXTURE_DIRECTORY = FIXTURE_ROOT / "format-2"


def load_fixture(name):
    return load_model(FIXTURE_DIRECTORY / f"dn-{name}.model", "dn", Network)


@pytest.mark.parametrize("name", ["default", "paper", "routes"])
def test_every_stored_record_is_loaded_and_saved_again_unchanged(name):
    path = FIXTURE_DIRECTORY / f"dn-{name}.model"
    assert get_model_format(path) == 2
    stored, saved = read_packed(path, "dn"), pack_records(load_fixture(name).copy().take_changes())
    assert len(stored) > 20
    assert {key: saved.get(key) for key in stored} == stored


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_format_2_model_reproduces_its_recorded_predictions(preset):
    network = load_fixture(preset)
    assert (network.settings.preset, network.learned_frame_count) == (preset, 60)
    assert_recorded_predictions(network, FIXTURE_DIRECTORY / f"dn-{preset}.json")


def test_routes_keep_their_names_lengths_and_weak_stretches():
    routes = [asdict(route) for route in load_fixture("routes").list_routes()]
    expected = json.loads((FIXTURE_DIRECTORY / "dn-routes.json").read_text())
    assert json.loads(json.dumps(routes)) == expected


@pytest.mark.parametrize("name, destination", [("Küche", 1.5j), ("garage", -1.5j)])
def test_stored_route_leads_to_its_destination(name, destination):
    robot = ArenaRobot(Driver(load_fixture("routes")))
    robot.driver.select_route(name)
    robot.carry_to_path(create_polyline(-2, 0))
    assert robot.drive_until_disarmed().state == "arrived"
    assert abs(robot.position - destination) < 0.3
