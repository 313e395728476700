"""The default feature extractors: monocular cells, and binocular cells for a stereo pair."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from dn_ros.features import (
    alignment,
    binocular,
    depth,
    inversion,
    monocular,
    overrange,
    parallax,
    relatedness,
)
from dn_ros.features.binocular import DISPARITY_LEVELS
from dn_ros.features.camera import Image
from dn_ros.features.moments import update_mean
from dn_ros.features.monocular import ORIENTATION_COUNT
from dn_ros.features.records import (
    CellFeatures,
    Floats,
    FrameFeatures,
    MonocularFeatures,
    StateAllocator,
    StereoFeatures,
)
from dn_ros.features.resizing import ResizedImage
from dn_ros.features.scene_descriptor import DESCRIPTOR, DescriptorParameters
from dn_ros.features.settings import RetinaSettings
from dn_ros.features.stereo import match_stereo_pair
from dn_ros.features.subwindows import select_nearest_disparity
from ontogeny_common.errors import OntogenyError
from ontogeny_common.runtime.jit import njit
from ontogeny_common.stored_names import DnRecordName


class CellParameters(NamedTuple):
    """The constants of the cell features. A change that invalidates models needs a new `version`.

    Each nested record is defined beside its kernels, because Numba compiles it into them and
    invalidates a cached kernel only when the kernel's own file changes.
    """

    version: int = 1
    grid_rows: int = 6
    grid_columns: int = 6
    symmetric_profile_gain: float = 5.0
    min_input_spread: float = 0.02  # A cosine distance.
    matching: binocular.MatchingParameters = binocular.MATCHING
    stereo_alignment: alignment.AlignmentParameters = alignment.ALIGNMENT
    relatedness_test: relatedness.RelatednessParameters = relatedness.RELATEDNESS
    pooling: depth.PoolingParameters = depth.POOLING
    appearance: monocular.AppearanceParameters = monocular.APPEARANCE
    motion_parallax: parallax.ParallaxParameters = parallax.PARALLAX
    overrange_search: overrange.OverrangeParameters = overrange.OVERRANGE
    inversion_test: inversion.InversionParameters = inversion.INVERSION
    descriptor: DescriptorParameters = DESCRIPTOR


CELLS = CellParameters()

_ROWS, _COLUMNS = CELLS.grid_rows, CELLS.grid_columns
_APPEARANCE_CHANNELS = ORIENTATION_COUNT + 3

# The layout of the stereo context.
_ALIGNMENT_STATE = slice(alignment.CONTEXT_SIZE)
_PARALLAX_STATE = slice(alignment.CONTEXT_SIZE, -2)
_INVERSION_EVIDENCE = slice(-2, -1)
_PREVIOUS_NEAREST = -1


@njit(cache=True, fastmath=True, error_model="numpy")
def _split_by_symmetry(scene: Floats) -> Floats:
    """Return one unit row: the mirror-antisymmetric half of `scene`, then the symmetric half."""
    rows, columns, channels = scene.shape
    halves, half = np.empty((1, scene.size), np.float32), scene.size // 2
    cell, squared_norm = 0, 0.0
    for y in range(rows):
        for x in range(columns // 2):
            for channel in range(channels):
                mirrored_channel = (
                    -channel % ORIENTATION_COUNT if channel < ORIENTATION_COUNT else channel
                )
                value, mirrored = scene[y, x, channel], scene[y, columns - 1 - x, mirrored_channel]
                halves[0, cell], halves[0, half + cell] = value - mirrored, value + mirrored
                cell, squared_norm = (
                    cell + 1,
                    squared_norm + 2 * (value * value + mirrored * mirrored),
                )
    gain = np.float32(1 / np.sqrt(squared_norm))
    for cell in range(scene.size):
        halves[0, cell] *= gain
    return halves


def _merge_symmetric_halves(halves: Floats) -> Floats:
    antisymmetric, symmetric = halves.reshape(2, _ROWS, _COLUMNS // 2, -1)
    right = (symmetric - antisymmetric)[:, ::-1]
    right[..., :ORIENTATION_COUNT] = right[..., -np.arange(ORIENTATION_COUNT) % ORIENTATION_COUNT]
    return np.hstack([symmetric + antisymmetric, right])


class _CellExtractor[F: CellFeatures]:
    """Computes a scene vector on a coarse grid, split by mirror symmetry.

    Turning is learned from the antisymmetric half, so a left turn also trains the right turn.
    """

    def __init__(self, settings: RetinaSettings, channel_count: int, store: StateAllocator) -> None:
        if settings.width % 24 or settings.height % 24 or min(settings.width, settings.height) < 72:
            raise OntogenyError(
                "With cells, retina.width and retina.height must be multiples of 24, from 72, "
                f"not {settings.width} and {settings.height}."
            )
        if settings.levels != DISPARITY_LEVELS:
            raise OntogenyError(
                f"With cells, retina.levels must be {DISPARITY_LEVELS}, not {settings.levels}. "
                "Lower retina.width to measure nearer objects."
            )
        if settings.shift:
            raise OntogenyError(f"With cells, retina.shift must be 0, not {settings.shift}.")
        self._size = settings.width, settings.height
        self._scene_shape = _ROWS, _COLUMNS, channel_count
        self._mean_scene = store.allocate_array(
            DnRecordName.MEAN_SCENE, (math.prod(self._scene_shape),), np.float64
        )
        self._scene_count = store.allocate_counts(DnRecordName.SCENE_COUNT, (1,))

    def _encode_scene(self, image: ResizedImage, scene: Floats) -> tuple[Floats, Floats]:
        """Fill the appearance channels of `scene`. Return the hidden inputs and the descriptor."""
        monocular.write_edge_channels(image.gray, scene)
        monocular.write_color_channels(image.thumbnail, scene)
        return _split_by_symmetry(scene), image.compute_descriptor()

    def learn(self, features: F) -> None:
        """Update the mean scene."""
        self._scene_count[0] = count = self._scene_count.item() + 1.0
        update_mean(self._mean_scene, features.hidden_inputs[0], count)

    def compute_input_spread(self) -> float:
        """Return the total variance of the training scenes, which scales every match."""
        return max(1.0 - float(self._mean_scene @ self._mean_scene), CELLS.min_input_spread)

    def render_weights(self, weights: Floats) -> Image:
        """Draw the color of each block, and a stroke for each of its strong edge orientations."""
        block_px = 24
        scene = _merge_symmetric_halves(weights)
        scene = scene / np.sqrt((scene[..., :ORIENTATION_COUNT] ** 2).sum(axis=2).mean())
        lightness, red, blue = (
            scene[..., ORIENTATION_COUNT : ORIENTATION_COUNT + 3] / monocular.APPEARANCE.color_gains
        ).T
        green = lightness - (red + blue) / 3
        colors = np.clip(110 * np.exp(np.stack([green + blue, green, green + red]).T), 0, 255)
        image = cv2.resize(colors.astype(np.uint8), None, fx=block_px, fy=block_px)
        for y, x, orientation in np.argwhere(scene[..., :ORIENTATION_COUNT] > 0.4):
            angle = np.pi * orientation / ORIENTATION_COUNT
            length = block_px / 2 * min(scene[y, x, orientation], 1.0)
            half_stroke = length * np.array([-np.sin(angle), np.cos(angle)])
            center = block_px * np.array([x + 0.5, y + 0.5])
            ends = [(center + sign * half_stroke).astype(int).tolist() for sign in (-1, 1)]
            cv2.line(image, *ends, (255, 255, 255), 1, cv2.LINE_AA)
        return image


class MonocularCellExtractor(_CellExtractor[MonocularFeatures]):
    """Extracts edges and color from one camera."""

    def __init__(self, settings: RetinaSettings, store: StateAllocator) -> None:
        super().__init__(settings, _APPEARANCE_CHANNELS, store)

    def create_context(self) -> Floats:
        """Return an empty context, since no state is carried between frames."""
        return np.zeros(0, np.float32)

    def extract_features(
        self, left: Image, right: Image | None, context: Floats
    ) -> FrameFeatures[MonocularFeatures]:
        """Process the image `left`."""
        image = ResizedImage(left, *self._size)
        inputs, descriptor = self._encode_scene(image, np.empty(self._scene_shape, np.float32))
        symmetric = inputs.reshape(2, _ROWS, _COLUMNS // 2, -1)[1]
        profile = CELLS.symmetric_profile_gain * symmetric.sum(axis=1).ravel()
        features = MonocularFeatures(inputs, descriptor, np.zeros(1, np.float32), profile)
        return FrameFeatures(features, [image], image.gray, None)


class StereoCellExtractor(_CellExtractor[StereoFeatures]):
    """Extracts edges, color, depth and motion parallax from a stereo pair."""

    def __init__(self, settings: RetinaSettings, store: StateAllocator) -> None:
        super().__init__(settings, _APPEARANCE_CHANNELS + 1, store)
        self._inversion_detector = inversion.InversionDetector(store)

    def create_context(self) -> Floats:
        """Return a context with no alignment correction, a search due, and no previous frame."""
        size = alignment.CONTEXT_SIZE + parallax.compute_context_size(*self._size) + 2
        return np.zeros(size, np.float32)

    def extract_features(
        self, left: Image, right: Image | None, context: Floats
    ) -> FrameFeatures[StereoFeatures]:
        """Process a pair, and update `context` in place."""
        assert right is not None
        width, height = self._size
        images = ResizedImage(left, width, height), ResizedImage(right, width, height)
        disparity_map, aligned, pair = match_stereo_pair(
            images[0].gray, images[1].gray, context[_ALIGNMENT_STATE]
        )
        disparity, valid = disparity_map.disparity, disparity_map.valid

        scene = np.empty(self._scene_shape, np.float32)
        depth.write_depth_channel(disparity, scene)
        inputs, descriptor = self._encode_scene(images[aligned.is_swapped], scene)
        quantiles = depth.compute_subwindow_quantiles(disparity, valid)
        obstacles = depth.find_nearest_obstacles(disparity, valid)
        medians = [sum(row) / len(row) for row in quantiles.tolist()]
        nearest = select_nearest_disparity([*medians, 0.0])
        if not disparity_map.is_related or disparity_map.is_overrange:
            obstacles[:] = nearest = DISPARITY_LEVELS
        previous_nearest = context.item(_PREVIOUS_NEAREST) or nearest
        context[_PREVIOUS_NEAREST] = nearest
        drift = parallax.estimate_drift(pair[0], disparity, valid, context[_PARALLAX_STATE])
        slope = (
            inversion.measure_ground_slope(disparity, valid) if nearest < DISPARITY_LEVELS else 0.0
        )
        features = StereoFeatures(
            hidden_inputs=inputs,
            scene_descriptor=descriptor,
            illumination_weight=np.zeros(1, np.float32),
            subwindow_quantiles=quantiles,
            obstacle_disparities=obstacles,
            nearest_disparities=np.array([nearest, previous_nearest], np.float32),
            drift=np.array([drift], np.float32),
            ground_slope=np.array([slope], np.float32),
        )

        pixel_scale = left.shape[1] / width
        subwindows = tuple([math.nan if median < 0 else median * pixel_scale for median in medians])
        is_inverted = self._inversion_detector.detect_inversion(slope, context[_INVERSION_EVIDENCE])
        if is_inverted and aligned.is_related:
            notice, is_valid = inversion.NOTICE, False
        else:
            notice, is_valid = aligned.format_notice(len(left) / height), aligned.is_related
        return FrameFeatures(features, images, *pair, subwindows, notice, is_valid, disparity_map)

    def learn(self, features: StereoFeatures) -> None:
        """Update the mean scene and the counts of ground slopes."""
        self._inversion_detector.learn_slope(features.ground_slope.item())
        super().learn(features)
