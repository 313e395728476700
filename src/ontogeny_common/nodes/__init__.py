"""The base of every node: parameters, subscriptions, diagnostics, startup and shutdown."""

from ontogeny_common.nodes.base import LearnerNode, OntogenyNode
from ontogeny_common.nodes.running import run_node
from ontogeny_common.runtime.spec import Endpoint, NodeSpec

__all__ = ["Endpoint", "LearnerNode", "NodeSpec", "OntogenyNode", "run_node"]
