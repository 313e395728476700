"""The default practice rule: it estimates how the illumination offsets known scenes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dn_ros.features.records import CellFeatures, Floats
from dn_ros.network.hidden.area import Firing, HiddenArea
from dn_ros.network.state_store import StateStore
from ontogeny_common.stored_names import DnRecordName

_MIN_RECOGNITION_MATCH = 0.68  # From this match, a frame shows the scene of its best neuron.
_LEARNING_RATE = 0.01
_DECAY_RATE = 0.001  # On other frames, so that chance matches on a new route never accumulate.
_MIN_SQUARED_NORM = 1e-6


class IlluminationAdapter[F: CellFeatures]:
    """A moving average of the difference between scenes and the neurons that recognize them.

    Only a frame's projection onto that offset is subtracted. So trained scenes keep their outputs
    when the original illumination returns, and no output is learned from a prediction.
    """

    def __init__(self, hidden: HiddenArea, store: StateStore) -> None:
        self._hidden = hidden
        self._offset = store.allocate_array(
            DnRecordName.ILLUMINATION_OFFSET, hidden.weights.shape[1:]
        )

    def adapt_features(self, features: F, compute_firing: Callable[[], Firing]) -> F:
        """Return `features` under the illumination in which its best neuron was trained."""
        if not np.count_nonzero(self._offset):
            return features
        return self._subtract_offset(features, self._hidden.get_best_unit_weights(compute_firing()))

    def _subtract_offset(self, features: F, prototype: Floats) -> F:
        scene, squared_norm = features.hidden_inputs[0], float(self._offset @ self._offset)
        if squared_norm < _MIN_SQUARED_NORM:
            return features
        weight = min(float((scene - prototype) @ self._offset) / squared_norm, 1.0)
        if weight <= 0:
            return features
        scene = scene - weight * self._offset
        scene /= max(float(scene @ scene), _MIN_SQUARED_NORM) ** 0.5
        return replace(
            features, hidden_inputs=scene[None], illumination_weight=np.array([weight], np.float32)
        )

    def learn(
        self, features: F, firing: Firing, motor_state: Floats, train_hidden: Callable[[], Firing]
    ) -> None:
        """Update the offset with adapted `features`. The hidden area is not trained."""
        if firing.best_match >= _MIN_RECOGNITION_MATCH:
            residual = features.hidden_inputs[0] - self._hidden.get_best_unit_weights(firing)
            self._offset += _LEARNING_RATE * (
                residual + (features.illumination_weight - 1) * self._offset
            )
        else:
            self._offset *= 1 - _DECAY_RATE
            if self._offset @ self._offset < _MIN_SQUARED_NORM:
                self._offset[:] = 0
