"""A model that `dn_node` cannot use is reported and left unchanged."""

import sqlite3
from contextlib import closing

from ontogeny_common.modelfile import ModelFile
from support.driver import DnNodeHarness
from support.driving import create_taught_model, render_wall


def test_node_exits_on_corrupt_newer_locked_or_mismatched_model(ros, tmp_path):
    corrupt, newer, locked, mismatched = (create_taught_model(tmp_path / name) for name in "abcd")
    corrupt.write_bytes(corrupt.read_bytes()[:50_000])
    with closing(sqlite3.connect(newer)) as connection:
        connection.execute("PRAGMA user_version = 99")
    cases = {
        f"{corrupt} is damaged": {"model": corrupt},
        "has model format 99": {"model": newer},
        "Another process is teaching": {"model": locked},
        "was taught with preset 'default'": {"model": mismatched, "preset": "paper"},
    }
    original_bytes = [parameters["model"].read_bytes() for parameters in cases.values()]
    with ModelFile(locked, "dn"):
        processes = {
            expected_error: ros.start("dn_node", parameters)
            for expected_error, parameters in cases.items()
        }
        for expected_error, process in processes.items():
            assert process.wait(60) == 1
            assert expected_error in process.log.read_text()
    assert [parameters["model"].read_bytes() for parameters in cases.values()] == original_bytes


def test_model_of_other_camera_neither_drives_nor_learns(ros, tmp_path):
    harness = DnNodeHarness(ros, create_taught_model(tmp_path / "model"))
    original_bytes = harness.model.read_bytes()
    with harness.advertise_camera(["camera/image_raw"]), harness.stream_teaching(render_wall):
        harness.wait_for_diagnostic(
            "taught with a stereo pair of 144 x 96, and these frames come from one"
        )
    harness.process.terminate()
    assert harness.process.wait(15) == 0
    assert not harness.commands
    assert harness.model.read_bytes() == original_bytes
