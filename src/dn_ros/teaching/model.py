"""The network's model file."""

from collections.abc import Mapping
from typing import Any

from dn_ros.network.network import Network
from dn_ros.network.settings import PRESETS, NetworkSettings
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.models import open_model

MODEL_KIND = "dn"

SAVE_PERIOD_S = 8.0
"""A crash may lose at most 10 s of learning, which leaves 2 s for the write."""


def open_network(file: ModelFile, overrides: Mapping[str, Any]) -> Network:
    """Load the network in `file`, or create one with the settings in `overrides` if it is new."""
    return open_model(file, Network, NetworkSettings, PRESETS, overrides)
