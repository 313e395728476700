"""Assembles the parts of a model from its settings. Only this module knows the presets' parts."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dn_ros.features.cells import CELLS, MonocularCellExtractor, StereoCellExtractor
from dn_ros.features.patches import PATCHES, PatchExtractor
from dn_ros.features.records import CellFeatures, FeatureExtractor, Features
from dn_ros.network.hidden.area import HiddenArea
from dn_ros.network.hidden.capacity import CapacityPolicy, FixedCapacity
from dn_ros.network.hidden.illumination import IlluminationAdapter
from dn_ros.network.hidden.merging import NeuronMerger
from dn_ros.network.practice import HebbianPractice, PracticeRule
from dn_ros.network.readout.action_scores import MOTOR_NEURON_COUNT
from dn_ros.network.readout.base import Readout
from dn_ros.network.readout.blended import BlendedReadout
from dn_ros.network.readout.disparity import (
    DisparityHead,
    MonocularDisparityHead,
    StereoDisparityHead,
)
from dn_ros.network.readout.hebbian import HebbianReadout
from dn_ros.network.readout.stop_speed import (
    MonocularStopSpeedHead,
    StereoStopSpeedHead,
    StopSpeedHead,
)
from dn_ros.network.settings import NetworkSettings
from dn_ros.network.state_store import StateStore
from ontogeny_common.errors import OntogenyError

_MAX_WEIGHT_COUNT = 1 << 29


@dataclass(frozen=True)
class ModelParts[F: Features]:
    """The interchangeable parts of a model, which all work on features of the type `F`."""

    extractor: FeatureExtractor[F]
    template: F
    """The features of a black frame, which define the shape of each field."""
    hidden: HiddenArea
    readout: Readout[F]
    capacity_policy: CapacityPolicy
    practice_rule: PracticeRule[F]


def _create_template[F: Features](
    extractor: FeatureExtractor[F], settings: NetworkSettings, stereo: bool
) -> F:
    """Return the features of a black frame. Raises OntogenyError if the model is too large."""
    black = np.zeros((settings.retina.height, settings.retina.width), np.uint8)
    frame = extractor.extract_features(black, black if stereo else None, extractor.create_context())
    if frame.features.hidden_inputs.size * settings.hidden.neurons > _MAX_WEIGHT_COUNT:
        raise OntogenyError(
            f"The weights of {settings.hidden.neurons} neurons per column would exceed 2 GB. "
            "Lower hidden.neurons, retina.width or retina.height."
        )
    return frame.features


def _create_paper_parts(
    settings: NetworkSettings, stereo: bool, store: StateStore
) -> ModelParts[Any]:
    extractor = PatchExtractor(settings.retina, stereo, store)
    template = _create_template(extractor, settings, stereo)
    hidden_shape = len(template.hidden_inputs), settings.hidden.neurons
    level_count = settings.retina.levels if stereo else 0
    readout = HebbianReadout(
        settings.motors, hidden_shape, level_count, settings.retina.shift, store
    )
    hidden = HiddenArea(settings.hidden, template.hidden_inputs.shape, readout.size, store)
    return ModelParts(
        extractor, template, hidden, readout, FixedCapacity(), HebbianPractice(readout)
    )


def _create_default_parts(
    settings: NetworkSettings, stereo: bool, store: StateStore
) -> ModelParts[Any]:
    return (_create_stereo_parts if stereo else _create_monocular_parts)(settings, store)


def _create_stereo_parts(settings: NetworkSettings, store: StateStore) -> ModelParts[Any]:
    extractor = StereoCellExtractor(settings.retina, store)
    template = _create_template(extractor, settings, stereo=True)
    stop_head = StereoStopSpeedHead(template, settings.hidden, store)
    return _assemble_cell_parts(
        settings, extractor, template, StereoDisparityHead(store), stop_head, store
    )


def _create_monocular_parts(settings: NetworkSettings, store: StateStore) -> ModelParts[Any]:
    extractor = MonocularCellExtractor(settings.retina, store)
    template = _create_template(extractor, settings, stereo=False)
    stop_head = MonocularStopSpeedHead(template, settings.hidden, store)
    return _assemble_cell_parts(
        settings, extractor, template, MonocularDisparityHead(), stop_head, store
    )


def _assemble_cell_parts[F: CellFeatures](
    settings: NetworkSettings,
    extractor: FeatureExtractor[F],
    template: F,
    disparity_head: DisparityHead[F],
    stop_head: StopSpeedHead[F],
    store: StateStore,
) -> ModelParts[F]:
    inputs = template.hidden_inputs
    readout = BlendedReadout(settings, inputs.size, disparity_head, stop_head, store)
    hidden = HiddenArea(settings.hidden, inputs.shape, MOTOR_NEURON_COUNT, store)
    merger = NeuronMerger(settings.hidden, hidden, store)
    return ModelParts(
        extractor, template, hidden, readout, merger, IlluminationAdapter[F](hidden, store)
    )


class Architecture(NamedTuple):
    """A valid combination of a feature extractor and a read-out."""

    feature_version: int
    """Changes whenever the features do, since weights are meaningless under other features."""
    create_parts: Callable[[NetworkSettings, bool, StateStore], ModelParts[Any]]
    """Takes the settings, whether the camera is stereo, and the store to allocate in."""
    keyframe_capacity: int
    """The maximum number of route keyframes. Zero disables route memory."""
    disparity_label_quota: float
    """The number of disparity labels after which the read-out gains little from more."""


_ARCHITECTURES = {
    ("cells", "blended"): Architecture(CELLS.version, _create_default_parts, 50_000, 50),
    ("patches", "hebbian"): Architecture(PATCHES.version, _create_paper_parts, 0, math.inf),
}


def get_architecture(settings: NetworkSettings) -> Architecture:
    """Return the architecture that `settings` selects. Raises OntogenyError if there is none."""
    key = settings.retina.kind, settings.motors.readout
    if key not in _ARCHITECTURES:
        raise OntogenyError(
            "retina.kind 'cells' goes with motors.readout 'blended', 'patches' with 'hebbian', "
            f"not {key[0]!r} with {key[1]!r}."
        )
    return _ARCHITECTURES[key]
