"""Opening, saving and closing the model of a node, for both networks."""

import json
from contextlib import contextmanager

import pytest

from ae_ros.nodes.ae_spec import SPEC as AE_SPEC
from dn_ros.nodes.dn_spec import SPEC as DN_SPEC
from ontogeny_common.modelfile import ModelFile
from ontogeny_common.nodes.model_node import ModelNode, ModelSpec
from ontogeny_common.nodes.running import open_ros_context
from support.lessons import LEARNERS

NODE_SPECS = {"ae": AE_SPEC, "dn": DN_SPEC}


@contextmanager
def open_node(kind, **parameters):
    learner, arguments = LEARNERS[kind], ["--ros-args"]
    for name, value in parameters.items():
        arguments += ["-p", f"{name}:={json.dumps(value)}"]
    model_spec = ModelSpec(kind, learner.network_class, learner.settings_class, learner.presets)
    with open_ros_context(arguments):
        node = ModelNode(NODE_SPECS[kind], model_spec)
        try:
            yield node
        finally:
            node.close()
            node.destroy_node()


@pytest.mark.parametrize("kind", LEARNERS)
def test_restarted_node_has_the_saved_lessons_and_settings(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    default_path = tmp_path / "ontogeny" / f"{kind}.model"
    with open_node(kind, preset="paper") as node:
        LEARNERS[kind].teach(node.network, 0)
        node.saver.submit(node.network.take_changes())

    with open_node(kind, model=str(default_path), mode="frozen") as node:
        assert LEARNERS[kind].count_lessons(node.network) == 1
        assert node.get_parameter("preset").value == "paper"
        expected = {"state": "inactive", "mode": "frozen", "model": default_path}
        assert node.get_diagnostic_values() == expected
    ModelFile(default_path, kind).close()  # raises if the node still holds the writer lock
