"""Makes the DN files of test/fixtures/format-2. Run it with PYTHONPATH=test:. from the root.

They represent models that users have saved with a released format, so never regenerate them.
"""

import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from benchmarks._drives import create_network
from dn_ros.network.signals import MOTORS, Supervision
from ontogeny_common.modelfile import ModelFile
from support.arena import ArenaRobot, create_circle, create_polyline
from support.driving import render_lesson_frame

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format-2"
PRESET_OVERRIDES = {
    "default": {},
    "paper": {"retina__width": 36, "retina__height": 24, "retina__levels": 8, "retina__shift": 2},
}
TRAINING_FRAMES, TEST_FRAMES = range(60), range(60, 75, 2)
"""The test frames are those of format-1/dn-frames.npz."""


def create_labeled_frame(frame):
    images, disparity, angular = render_lesson_frame(frame)
    return images, Supervision(disparity, angular=angular, linear=0.3 * (disparity < 12))


def save_fixture(name, network):
    with (
        tempfile.TemporaryDirectory() as directory,
        ModelFile(Path(directory, "model"), "dn") as file,
    ):
        file.write(network.take_changes())
        shutil.copy(file.path, FIXTURE_DIRECTORY / f"dn-{name}.model")


def write_json(name, value):
    (FIXTURE_DIRECTORY / f"dn-{name}.json").write_text(json.dumps(value, indent=1) + "\n")


def make_stereo_fixture(preset):
    network = create_network(preset, hidden__neurons=16, **PRESET_OVERRIDES[preset])
    for frame in TRAINING_FRAMES:
        images, labels = create_labeled_frame(frame)
        network.step(frame / 10, *images, "supervised" if frame < 55 else "practice", labels)
        if frame in (30, 50):
            network.reinforce(frame / 10, dict.fromkeys(MOTORS, 1.0 if frame == 50 else -1.0))
    save_fixture(preset, network)
    steps = []
    for frame in TEST_FRAMES:
        images, labels = create_labeled_frame(frame)
        prediction = asdict(network.step(frame / 10, *images, "supervised", labels))
        del prediction["subwindows"], prediction["notice"]
        steps.append({"stamp": frame / 10, "labels": asdict(labels), "answer": prediction})
    write_json(preset, steps)


def make_route_fixture():
    """One camera: two named routes from one start, and a loop with a punished stretch."""
    robot, loop = ArenaRobot(), create_circle(0.8, laps=1.15)
    for name, path in (
        ("Küche", create_polyline(-2, 0, 1.5j)),
        ("garage", create_polyline(-2, 0, -1.5j)),
        (None, loop),
    ):
        robot.driver.record_route(name)
        robot.carry_to_path(path)
        robot.teach_path(path)
        robot.driver.record_route(None)
    robot.carry_to_path(loop)
    robot.driver.arm()
    robot.run_for(4)
    robot.driver.punish()
    robot.driver.close()
    save_fixture("routes", robot.driver.session.network)
    write_json("routes", [asdict(route) for route in robot.driver.list_routes()])


if __name__ == "__main__":
    FIXTURE_DIRECTORY.mkdir(exist_ok=True)
    for preset in PRESET_OVERRIDES:
        make_stereo_fixture(preset)
    make_route_fixture()
