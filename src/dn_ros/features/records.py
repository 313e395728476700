"""The typed records that a feature extractor returns, and the extractor's interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dn_ros.features.camera import Image
from ontogeny_common.stored_names import DnRecordName

if TYPE_CHECKING:
    from dn_ros.features.resizing import ResizedImage

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]


_RECORD = "record"  # The field metadata key under which a field names its stored record.


@dataclass(frozen=True, eq=False)
class Features:
    """The features of one frame that every extractor provides."""

    hidden_inputs: Floats = field(metadata={_RECORD: DnRecordName.HIDDEN_INPUTS})
    """One unit row for each hidden column."""
    scene_descriptor: Floats = field(metadata={_RECORD: DnRecordName.SCENE_DESCRIPTORS})

    def to_records(self) -> dict[str, Floats]:
        """Return each field under its stored name."""
        return {item.metadata[_RECORD]: getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_records(cls, records: Mapping[str, Floats]) -> Self:
        """Invert `to_records`."""
        return cls(*(records[item.metadata[_RECORD]] for item in fields(cls)))


@dataclass(frozen=True, eq=False)
class PatchFeatures(Features):
    """The paper's normalized patches."""

    contrasts: Floats = field(metadata={_RECORD: DnRecordName.PATCH_CONTRASTS})
    """The contrast n of each subwindow."""


@dataclass(frozen=True, eq=False)
class CellFeatures(Features, ABC):
    """A scene vector: its mirror-antisymmetric half, then its mirror-symmetric half."""

    illumination_weight: Floats = field(metadata={_RECORD: DnRecordName.ILLUMINATION_WEIGHTS})
    """The fraction of the illumination offset that was subtracted, as one element."""

    @property
    @abstractmethod
    def lateral_drift(self) -> float:
        """The direction of travel, from -1 (right of the optical axis) to 1 (left)."""

    @property
    @abstractmethod
    def nearest_disparity(self) -> float:
        """The disparity of the nearest subwindow (theorem 1), in resized pixels."""


@dataclass(frozen=True, eq=False)
class MonocularFeatures(CellFeatures):
    """Cell features of one camera."""

    symmetric_profile: Floats = field(metadata={_RECORD: DnRecordName.SYMMETRIC_PROFILES})
    """The symmetric half summed along each grid row. It replaces depth as the stop input."""

    @property
    def lateral_drift(self) -> float:
        """Zero, since motion parallax needs depth."""
        return 0.0

    @property
    def nearest_disparity(self) -> float:
        """Zero, since one camera measures no disparity."""
        return 0.0


@dataclass(frozen=True, eq=False)
class StereoFeatures(CellFeatures):
    """Cell features of a stereo pair. Disparities are in resized pixels."""

    subwindow_quantiles: Floats = field(metadata={_RECORD: DnRecordName.SUBWINDOW_QUANTILES})
    obstacle_disparities: Floats = field(metadata={_RECORD: DnRecordName.OBSTACLE_DISPARITIES})
    """The nearest obstacle in each corridor, narrowest first."""
    nearest_disparities: Floats = field(metadata={_RECORD: DnRecordName.NEAREST_DISPARITIES})
    """The nearest subwindow of this frame and of the previous frame."""
    drift: Floats = field(metadata={_RECORD: DnRecordName.LATERAL_DRIFTS})
    ground_slope: Floats = field(metadata={_RECORD: DnRecordName.GROUND_SLOPES})

    @property
    def lateral_drift(self) -> float:
        """The direction of travel, measured by motion parallax."""
        return self.drift.item()

    @property
    def nearest_disparity(self) -> float:
        """The disparity of this frame's nearest subwindow."""
        return self.nearest_disparities.item(0)


@dataclass(frozen=True, eq=False)
class DisparityMap:
    """The disparities of a stereo pair, on a grid of cells that tiles the left image.

    Cell (row, column) is centered at ((column + 0.5) / columns, (row + 0.5) / rows) of the image's
    width and height.
    """

    disparity: Floats
    """In pixels of the resized image, whose width is `image_width_px`."""
    valid: Mask
    """False where the match is ambiguous or occluded, so that `disparity` is interpolated."""
    image_width_px: int
    is_related: bool
    """False if the images do not show the same scene, so that no cell is reliable."""
    is_overrange: bool
    """Whether an object is too near to match. Its cells then hold arbitrary disparities."""


@dataclass(frozen=True)
class FrameFeatures[F: Features]:
    """The result of feature extraction for one frame."""

    features: F
    images: Sequence[ResizedImage]
    """One for each camera, in the order of the input."""
    left: Image
    right: Image | None
    """The resized grayscale images, with swap and row offset corrected."""
    subwindow_disparities: tuple[float, ...] = ()
    """In input pixels, NaN where no disparity was measured."""
    notice: str = ""
    is_valid: bool = True
    """False if the images are unrelated or inverted, so that no prediction is reliable."""
    disparity_map: DisparityMap | None = None
    """None for one camera, and for patches, which are not matched."""


class StateAllocator(Protocol):
    """Provides the arrays in which an extractor keeps its learned state."""

    def allocate_array(
        self, name: str, shape: tuple[int, ...], dtype: DTypeLike = ...
    ) -> NDArray[Any]:
        """Return a zero array that is saved as the record `name`."""

    def allocate_counts(
        self, name: str, shape: tuple[int, ...], dtype: DTypeLike = ...
    ) -> NDArray[Any]:
        """Return a zero array that is saved as the record `name` and is never negative."""


class FeatureExtractor[F: Features](Protocol):
    """Converts images to features."""

    def create_context(self) -> Floats:
        """Return the context for the first frame of a sequence."""

    def extract_features(
        self, left: Image, right: Image | None, context: Floats
    ) -> FrameFeatures[F]:
        """Process a frame, and update `context`, the state carried between frames, in place."""

    def learn(self, features: F) -> None:
        """Update the running statistics with a training frame."""

    def compute_input_spread(self) -> float:
        """Return one minus the expected cosine between two unrelated inputs of a column."""

    def render_weights(self, weights: Floats) -> Image:
        """Draw the bottom-up `weights` of a hidden neuron."""
