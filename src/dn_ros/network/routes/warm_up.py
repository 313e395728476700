"""Compilation of the route kernels before the first frame."""

import numpy as np

from dn_ros.features.resizing import ResizedImage
from dn_ros.features.view_descriptor import compute_view
from dn_ros.network.routes.guidance import compute_guidance
from dn_ros.network.routes.hypotheses import FILTER
from dn_ros.network.routes.index import RouteIndex
from dn_ros.network.routes.localization import Localizer, Motion, Observation
from dn_ros.network.routes.memory import RouteMemory, Step
from dn_ros.network.routes.summary import summarize_route


def warm_up_routes() -> None:
    """Teach and follow a scratch route, which compiles or loads every kernel."""
    keyframe_count = FILTER.candidate_counts[1] + 1
    memory, localizer, step = RouteMemory(keyframe_count), Localizer(), Step()
    image = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
    view = compute_view(ResizedImage(image, 144, 96))
    for _ in range(keyframe_count):
        step = Step(memory.add_keyframe(None, view, 0.2, step), 0.1)
    [route] = memory.routes.values()
    index = RouteIndex.from_route(memory, route, None)
    for _ in range(2):
        localizer.probability = 0.0
        localizer.update_belief(memory.table, index, Observation(view, Motion(1.0)))
    compute_guidance(memory.nodes, index, localizer.belief)
    summarize_route(memory, route)
