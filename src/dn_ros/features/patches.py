"""The paper's feature extractor: 3 x 3 subwindows of raw pixels."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dn_ros.features.camera import Image
from dn_ros.features.records import Floats, FrameFeatures, PatchFeatures, StateAllocator
from dn_ros.features.resizing import ResizedImage
from dn_ros.features.scene_descriptor import DESCRIPTOR, DescriptorParameters
from dn_ros.features.settings import RetinaSettings
from ontogeny_common.errors import OntogenyError
from ontogeny_common.runtime.jit import njit
from ontogeny_common.stored_names import DnRecordName


class PatchParameters(NamedTuple):
    """The constants that define the patch features. Changing one requires a new `version`."""

    version: int = 1
    pattern_weight: float = 0.8
    volume_weight: float = 0.2
    descriptor: DescriptorParameters = DESCRIPTOR


PATCHES = PatchParameters()
_PATTERN_WEIGHT, _VOLUME_WEIGHT = PATCHES.pattern_weight, PATCHES.volume_weight


def shift_stereo_pair(left: Image, right: Image, *, shift_px: int) -> list[Image]:
    """Lower every disparity by `shift_px`, as converging cameras would (section III-C).

    Each image moves by half of it, and its edge column fills the gap.

    >>> left, right = np.array([[0, 0, 0, 9, 0]], np.uint8), np.array([[9, 0, 0, 0, 1]], np.uint8)
    >>> np.vstack(shift_stereo_pair(left, right, shift_px=3))
    array([[0, 0, 9, 0, 0],
           [9, 9, 9, 0, 0]], dtype=uint8)
    """
    left_px, right_px = shift_px // 2, shift_px - shift_px // 2
    return [
        cv2.copyMakeBorder(left, 0, 0, 0, left_px, cv2.BORDER_REPLICATE)[:, left_px:],
        cv2.copyMakeBorder(right, 0, 0, right_px, 0, cv2.BORDER_REPLICATE)[:, : right.shape[1]],
    ]


@njit(cache=True, fastmath=True)
def normalize_patches(patches: Image, max_contrasts: Floats) -> tuple[Floats, Floats]:
    """Return each row's input x' = unit([0.8 c/V, 0.2 (V - n)/V]), and its contrast n.

    Here c = x - mean(x), n = |c|, and V is the largest n so far. The last element prevents the
    amplification of noise in a uniform patch.
    """
    columns, size = patches.shape
    inputs = np.empty((columns, size + 1), np.float32)
    contrasts = np.empty(columns, np.float32)
    for column in range(columns):
        patch, out = patches[column], inputs[column]
        total = squares = np.int64(0)
        for i in range(size):
            total += np.int64(patch[i])
            squares += np.int64(patch[i]) ** 2
        contrast = np.sqrt((size * squares - total * total) / size)
        max_contrast = max(max_contrasts[column], contrast, 1e-6)
        norm = np.hypot(_PATTERN_WEIGHT * contrast, _VOLUME_WEIGHT * (max_contrast - contrast))
        mean, gain = np.float32(total / size), np.float32(_PATTERN_WEIGHT / norm)
        for i in range(size):
            out[i] = (np.float32(patch[i]) - mean) * gain
        out[size] = _VOLUME_WEIGHT * (max_contrast - contrast) / norm
        contrasts[column] = contrast
    return inputs, contrasts


@njit(cache=True)
def _reorder_coefficients(
    coefficients: Floats, order: NDArray[np.uint32], inputs: Floats
) -> Floats:
    rotated = np.empty_like(inputs)
    for row in range(len(inputs)):
        for i in range(len(order)):
            rotated[row, i] = coefficients[row, order[i]]
        rotated[row, -1] = inputs[row, -1]
    return rotated


class CosineBasis:
    """The 2-D discrete cosine transform (DCT-II) of an input's pixels, lowest frequency first.

    It is orthonormal, so it changes no cosine and no Hebbian mean. It concentrates the energy in
    the first coefficients, which then exclude most neurons. The last element is passed through.
    """

    def __init__(self, image_count: int, height: int, width: int) -> None:
        self._shape = image_count, height, width
        self._vertical_dct, self._horizontal_dct = (
            _create_dct_matrix(height),
            _create_dct_matrix(width).T.copy(),
        )
        _, y, x = np.indices(self._shape)
        self._order = ((y + 1) * (x + 1)).argsort(axis=None, kind="stable").astype(np.uint32)

    def transform_inputs(self, inputs: Floats) -> Floats:
        """Convert rows of pixels to rows of DCT coefficients."""
        row_coefficients = inputs[:, :-1].reshape(-1, self._shape[2]) @ self._horizontal_dct
        coefficients = self._vertical_dct @ row_coefficients.reshape(-1, *self._shape[1:])
        return _reorder_coefficients(coefficients.reshape(len(inputs), -1), self._order, inputs)

    def reconstruct_pixels(self, weights: Floats) -> Floats:
        """Convert one row of DCT coefficients back to pixels."""
        coefficients = np.empty(self._shape, np.float32)
        coefficients.flat[self._order] = weights[:-1]
        return np.append(self._vertical_dct.T @ coefficients @ self._horizontal_dct.T, weights[-1])


def _create_dct_matrix(size: int) -> Floats:
    """Return the orthonormal DCT-II matrix, which is faster than `scipy.fft` at patch size."""
    matrix = np.cos(np.pi / size * np.outer(np.arange(size), np.arange(size) + 0.5))
    return (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype(np.float32)


class PatchExtractor:
    """Gives each of nine hidden columns the pixels of its subwindow in every image."""

    def __init__(self, settings: RetinaSettings, stereo: bool, store: StateAllocator) -> None:
        if settings.width % 3 or settings.height % 3:
            raise OntogenyError(
                "With patches, retina.width and retina.height must be multiples of 3, "
                f"not {settings.width} and {settings.height}."
            )
        if settings.shift >= min(settings.levels, settings.width):
            raise OntogenyError(
                f"retina.shift must be less than retina.levels ({settings.levels}) and "
                f"retina.width ({settings.width}), not {settings.shift}."
            )
        self._size, self._shift_px = (settings.width, settings.height), settings.shift
        self._patch_shape = 1 + stereo, settings.height // 3, settings.width // 3
        self._basis = CosineBasis(*self._patch_shape)
        self._max_contrasts = store.allocate_array(DnRecordName.MAX_CONTRASTS, (9,), np.float32)

    def create_context(self) -> Floats:
        """Return an empty context, since no state is carried between frames."""
        return np.zeros(0, np.float32)

    def extract_features(
        self, left: Image, right: Image | None, context: Floats
    ) -> FrameFeatures[PatchFeatures]:
        """Shift a stereo pair, cut it into patches, normalize them and transform them."""
        resized = [ResizedImage(image, *self._size) for image in (left, right) if image is not None]
        images = [image.gray for image in resized]
        shifted = images if right is None else shift_stereo_pair(*images, shift_px=self._shift_px)
        count, height, width = self._patch_shape
        patches = np.stack(shifted).reshape(count, 3, height, 3, width).transpose(1, 3, 0, 2, 4)
        inputs, contrasts = normalize_patches(patches.reshape(9, -1), self._max_contrasts)
        descriptor = resized[0].compute_descriptor()
        features = PatchFeatures(self._basis.transform_inputs(inputs), descriptor, contrasts)
        return FrameFeatures(features, resized, images[0], None if right is None else images[1])

    def learn(self, features: PatchFeatures) -> None:
        """Update the running maximum V."""
        np.maximum(self._max_contrasts, features.contrasts, out=self._max_contrasts)

    def compute_input_spread(self) -> float:
        """Return 1: unrelated patches are orthogonal, so a match is the plain cosine."""
        return 1.0

    def render_weights(self, weights: Floats) -> Image:
        """Draw the left and right weights side by side, as in the paper's Figs 2 and 3."""
        images = np.hstack(
            list(self._basis.reconstruct_pixels(weights)[:-1].reshape(self._patch_shape))
        )
        return cv2.normalize(images, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
