"""`taste_node`: an emulated taste sensor."""

import numpy as np
from std_msgs.msg import Float32MultiArray

from ae_ros.nodes.emulation import EmulationSettings, SensorEmulator, make_emulator_endpoints
from ae_ros.simulation.taste import TASTES, TasteRange, read_tastes
from ontogeny_common.nodes import Endpoint, NodeSpec, OntogenyNode, run_node

SPEC = NodeSpec(
    "taste_node",
    "Emulates the paper's six tastes from a YAML table.",
    EmulationSettings,
    (
        *make_emulator_endpoints("taste"),
        Endpoint(
            "publishes",
            "sensors/taste",
            "std_msgs/Float32MultiArray",
            f"One sample, each value from 0 to 1: {', '.join(TASTES)}.",
        ),
    ),
)


class TasteNode(OntogenyNode[EmulationSettings]):
    """Publishes a taste sample for each requested or shown object."""

    def __init__(self) -> None:
        super().__init__(SPEC)
        table = read_tastes(self.settings.table)
        self._emulator = SensorEmulator(
            self, "taste", "sensors/taste", Float32MultiArray, table, _make_taste_message
        )


def _make_taste_message(taste_range: TasteRange, rng: np.random.Generator) -> Float32MultiArray:
    return Float32MultiArray(data=taste_range.draw_sample(rng).tolist())


def main() -> None:
    run_node(SPEC, TasteNode)
