"""A tab's live camera image."""

import math
import time
from typing import Any

from ontogeny_common.nodes import OntogenyNode
from ontogeny_common.nodes.lazy_subscription import LazyImageSubscription
from ontogeny_tools.console.media import encode_thumbnail

_MAX_IMAGE_AGE_S = 1.0
_LOW_RESOLUTION_SIDE_PX = 240


class LiveView(LazyImageSubscription):
    """Encodes the latest image on demand, once per resolution for all clients."""

    def __init__(self, node: OntogenyNode[Any], max_side_px: int) -> None:
        super().__init__(node, self._store_image)
        self._max_side_px = max_side_px
        self._image: Any = None
        self._received_at = -math.inf
        self._jpegs_by_side: dict[int, bytes | None] = {}

    def get_jpeg(self, is_low_resolution: bool) -> bytes | None:
        """Return the latest image, or None if it is stale or cannot be decoded.

        The same object is returned until a newer image arrives.
        """
        if time.monotonic() - self._received_at > _MAX_IMAGE_AGE_S:
            return None
        side_px = _LOW_RESOLUTION_SIDE_PX if is_low_resolution else self._max_side_px
        if side_px not in self._jpegs_by_side:
            self._jpegs_by_side[side_px] = None
            with self._node.diagnostics.catch_errors("the live view"):
                self._jpegs_by_side[side_px] = encode_thumbnail(self._image, side_px)
        return self._jpegs_by_side[side_px]

    def _store_image(self, image: Any) -> None:
        self._image, self._received_at, self._jpegs_by_side = image, time.monotonic(), {}
