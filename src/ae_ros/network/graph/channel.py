"""One channel: its feature areas, and the concept neurons above them (eqs. 13-22)."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from ae_ros.network.graph.feature_area import METRICS, FeatureArea
from ae_ros.network.graph.slots import SlotMap
from ae_ros.network.metrics.base import Metric
from ae_ros.network.metrics.calibration import DistanceCalibration
from ae_ros.network.metrics.kernels import Array
from ae_ros.senses.base import AreaFeature, Feature, FeatureConstraints, Sense
from ae_ros.senses.exemplars import Exemplar
from ae_ros.senses.samples import Sample
from ontogeny_common.errors import InvalidInputError, OntogenyError
from ontogeny_common.storage.records import Record
from ontogeny_common.stored_names import AeChannelKey, AeRecordName

Domain = tuple[tuple[str, int], ...]
"""The feature neurons that activate a concept neuron, each as (area name, slot)."""


@dataclass(slots=True)
class Concept:
    """A concept neuron. Its connections (eq. 13) always fire together, so they share one rho."""

    domain: Domain
    exemplar: Exemplar
    rho: int = 1


class Channel:
    """The neurons of one sensor, identified by ``name``, ``sense_name`` and ``layout``.

    Attributes:
        recluster_at: The ``lesson_count`` at which the next reclustering is due.
        is_calibrated: Whether there have been enough lessons to estimate ``informativeness``.
        informativeness: How well the channel discriminates objects, from 0 to 1.
        is_changed: Whether the channel's header record has to be saved.
    """

    def __init__(
        self, index: int, name: str, sense_name: str, layout: str, sense: Sense[Any]
    ) -> None:
        self.index, self.name, self.layout = index, name, layout
        self.sense_name, self.sense = sense_name, sense
        self.fingerprint = ""
        self.areas: dict[str, FeatureArea] = {}
        self.concepts: SlotMap[Concept] = SlotMap()
        self.lesson_count = 0
        self.last_lesson = 0
        self.recluster_at = 2
        self._metric_class = METRICS[sense.metric]
        self.is_calibrated = self._metric_class.has_known_scale
        self.informativeness = float(self.is_calibrated)
        self.calibration = self.create_prior()
        self.is_changed = False
        self._slots_by_domain: dict[Domain, int] = {}
        self._changed_exemplars: set[int] = set()

    @property
    def single_area(self) -> FeatureArea:
        """The feature area of a sense that returns one feature per sample."""
        return next(iter(self.areas.values()))

    @property
    def distance_floor(self) -> float:
        """The distance below which a smaller distance adds no evidence."""
        same = self.sense.same if self.informativeness else math.exp(self.calibration.same)
        return self._metric_class.floor_ratio * same

    @property
    def is_reclustering_due(self) -> bool:
        """Whether the calibration is out of date."""
        return self.lesson_count >= self.recluster_at or self.single_area.metric.is_stale

    def create_prior(self) -> DistanceCalibration:
        """Create the calibration that holds before any distance has been measured."""
        if self.informativeness or not self.areas:
            sense = self.sense
            return DistanceCalibration.from_distances(
                sense.same, sense.limit, sense.other, sense.min_spread
            )
        dimension_count = self.single_area.metric.get_dimension_count()
        return DistanceCalibration.from_dimension_count(dimension_count)

    def ensure_area(self, name: str, example: Feature) -> FeatureArea:
        """Return the area ``name``. On first use, create it for features like ``example``."""
        if name not in self.areas:
            self.areas[name] = FeatureArea(self.sense.metric, example)
        return self.areas[name]

    def check_features(
        self, features: Sequence[AreaFeature], constraints: FeatureConstraints
    ) -> None:
        """Reject features that the areas cannot compare, as a modified plug-in might return."""
        if self.sense.fingerprint() != self.fingerprint:
            raise OntogenyError(
                f"{self.name!r} was taught with other weights of the sense {self.sense_name!r}. "
                "Restore those weights, or teach a new model."
            )
        for name, values in features:
            if constraints.requires_fixed_size and self.areas and name not in self.areas:
                raise InvalidInputError(
                    f"The sense {self.sense_name!r} returned features for the area {name!r}, but "
                    f"{self.name!r} was taught with the area {next(iter(self.areas))!r}."
                )
            if name in self.areas and not self.areas[name].metric.is_compatible(values):
                raise InvalidInputError(
                    f"The sense {self.sense_name!r} returned features of shape {values.shape}, "
                    f"but {self.name!r} was taught with {self.areas[name].metric.shape}."
                )

    def find_duplicate_neuron(self, feature: Feature, distances: Array) -> int | None:
        """Find the neuron whose weights equal ``feature``, given the ``distances`` from it."""
        neurons = self.single_area.neurons
        for slot in (distances <= 0.1 * self.distance_floor).nonzero()[0].tolist():
            if slot in neurons and np.array_equal(neurons[slot].weights, feature):
                return slot
        return None

    def find_concept(self, fired: Domain) -> int | None:
        """Find the concept neuron that the ``fired`` feature neurons activate (eqs. 15 and 16)."""
        return self._slots_by_domain.get(self._normalize_domain(fired))

    def activate_concept(self, fired: Domain, stimulus: Stimulus) -> int:
        """Strengthen the matching concept (eqs. 17 and 18), or create one (eqs. 19-22)."""
        domain = self._normalize_domain(fired)
        slot = self._slots_by_domain.get(domain)
        if slot is None:
            slot = self.concepts.add(Concept(domain, stimulus.encode_exemplar()))
            self._index_concept(slot)
            self._changed_exemplars.add(slot)
        else:
            self.concepts[slot].rho += 1
            self.concepts.changed.add(slot)
        return slot

    def remove_concept(self, slot: int) -> None:
        """Delete a concept, its exemplar, and the feature neurons that only it used."""
        concept = self.concepts.remove(slot)
        del self._slots_by_domain[concept.domain]
        self._changed_exemplars.add(slot)
        for area, neuron in concept.domain:
            self.areas[area].release_neuron(neuron)

    def mark_all_changed(self) -> None:
        """Make ``take_changes`` yield every record of the channel."""
        self.is_changed = True
        self.concepts.changed.update(self.concepts)
        self._changed_exemplars.update(self.concepts)
        for area in self.areas.values():
            area.mark_all_changed()
        self._get_saved_metric().has_unsaved_parameters = True

    def take_changes(self) -> Iterator[tuple[str, Record | None]]:
        """Yield the changed records by name, with None for a deleted one."""
        if self.is_changed:
            yield AeRecordName.CHANNEL.format(self.index), self._serialize_header()
        for slot, concept in self.concepts.take_changed():
            if slot in self._changed_exemplars:
                exemplar = concept.exemplar.to_bytes() if concept else None
                yield AeRecordName.EXEMPLAR.format(self.index, slot), exemplar
            record = [concept.rho, [list(pair) for pair in concept.domain]] if concept else None
            yield AeRecordName.CONCEPT.format(self.index, slot), record
        for name, area in self.areas.items():
            yield from area.take_changes(self.index, name)
        if (metric := self._get_saved_metric()).has_unsaved_parameters:
            yield AeRecordName.METRIC.format(self.index), metric.parameters
            metric.has_unsaved_parameters = False
        self.is_changed = False
        self._changed_exemplars.clear()

    def restore_metric(self, records: Mapping[str, Record]) -> None:
        """Load the metric's learned parameters, after the feature neurons."""
        parameters = records.get(AeRecordName.METRIC.format(self.index))
        self._get_saved_metric().restore_parameters(parameters)

    def restore_concept(self, slot: int, record: Record, exemplar: bytes) -> None:
        """Load a saved concept, after its feature neurons."""
        rho, pairs = record
        domain = tuple((area, neuron) for area, neuron in pairs)
        if not domain or domain in self._slots_by_domain:
            raise ValueError(f"concept {slot} of {self.name!r} has an empty or duplicate domain")
        self.concepts.restore_item(slot, Concept(domain, Exemplar.from_bytes(exemplar), int(rho)))
        self._index_concept(slot)

    def _get_saved_metric(self) -> Metric:
        """Return the metric whose parameters are saved: that of the latest area."""
        return [*self.areas.values()][-1].metric

    def _normalize_domain(self, fired: Domain) -> Domain:
        """Return the activating domain (eq. 14): order-dependent (ODA), or sorted (OIDA)."""
        return fired if self.sense.ordered or len(fired) == 1 else tuple(sorted(fired))

    def _index_concept(self, slot: int) -> None:
        domain = self.concepts[slot].domain
        self._slots_by_domain[domain] = slot
        for area, neuron in domain:
            self.areas[area].neurons[neuron].reference_count += 1

    def _serialize_header(self) -> Record:
        return {
            AeChannelKey.NAME.value: self.name,
            AeChannelKey.SENSE_NAME.value: self.sense_name,
            AeChannelKey.SENSE_VERSION.value: self.sense.version,
            AeChannelKey.LAYOUT.value: self.layout,
            AeChannelKey.FINGERPRINT.value: self.fingerprint,
            AeChannelKey.AREA_SHAPES.value: {
                name: list(area.metric.shape) for name, area in self.areas.items()
            },
            AeChannelKey.STATISTICS.value: [
                self.lesson_count,
                self.last_lesson,
                self.recluster_at,
                self.is_calibrated,
                self.informativeness,
            ],
            AeChannelKey.CALIBRATION.value: list(astuple(self.calibration)),
        }


@dataclass(slots=True)
class Stimulus:
    """A sample with its features and the channel that receives it.

    Attributes:
        match: The rule's cached comparison with the memory. A stimulus lasts for one call of the
            network, which matches it only before its first modification.
    """

    channel: Channel
    sample: Sample
    features: Sequence[AreaFeature]
    match: Any = field(default=None, init=False)
    _exemplar: Exemplar | None = field(default=None, init=False)

    def encode_exemplar(self) -> Exemplar:
        """Return the sample as a concept stores it. Only the first call encodes, and can fail."""
        self._exemplar = self._exemplar or Exemplar.from_sample(self.sample)
        return self._exemplar
