"""Recorded drives replayed to a live `dn_node`, compared with the offline commands."""

import re

import numpy as np
import pytest
from ontogeny.msg import DnMotor, DnStatus
from ontogeny.srv import DnSetMode

from ontogeny_common.bags import Bag
from ontogeny_common.stamps import convert_stamp_to_seconds
from support.commands import run_ontogeny
from support.ros import RosHarness, wait_until

FRAME_COUNTS = (1995, 770)
REPLAY_RATE = 100
"""More than dn_node can process, so the replay must wait for it."""


@pytest.mark.timeout(600)
def test_replay_to_live_node_matches_offline_disparity_error(data, tmp_path):
    taught, unseen = data / "nav/nav-2", data / "nav/nav-3"
    with RosHarness(tmp_path, "/replay") as ros:
        ros.start("dn_node", {"model": tmp_path / "live", "use_sim_time": True})
        statuses = ros.collect_messages("dn/status", DnStatus)
        statuses.wait_for_next(timeout=120)
        assert ros.start_command("replay", taught, "--rate", REPLAY_RATE, "--wait").wait(200) == 0
        assert ros.call_service("dn/set_mode", DnSetMode, mode="frozen").success
        motors = ros.collect_messages("dn/motor", DnMotor, qos=1000)
        motors.wait_for_publisher()
        assert ros.start_command("replay", unseen, "--rate", REPLAY_RATE, "--wait").wait(200) == 0
        statuses.wait_for_message(lambda status: status.frames == sum(FRAME_COUNTS))
        wait_until(lambda: len(motors) == FRAME_COUNTS[-1])
        assert not any("missed" in process.log.read_text() for process in ros.processes)

    with Bag(unseen) as bag:
        labels = bag.read_messages(["/teacher/disparity"])
        disparity_by_time = {round(time, 1): label.data for _, time, label in labels}
    live_error = np.nanmean(
        [
            abs(
                motor.disparity
                - disparity_by_time[round(convert_stamp_to_seconds(motor.header.stamp), 1)]
            )
            for motor in motors
        ]
    )
    run_ontogeny("dn", "teach", taught, "--model", tmp_path / "offline")
    output = run_ontogeny("dn", "run", unseen, "--model", tmp_path / "offline")
    offline_error = float(re.search(r"disparity error (\S+)", output)[1])
    print(f"live {live_error:.3f} px on {len(motors)} frames, offline {offline_error:.3f} px")
    assert live_error <= 1.5
    assert live_error == pytest.approx(offline_error, abs=0.1)
