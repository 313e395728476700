"""Numbered lessons for both networks, for tests of model files."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ae_ros.network import network as ae
from ae_ros.network import settings as ae_settings
from ae_ros.senses.samples import Numbers, Text
from dn_ros.network import network as dn
from dn_ros.network import settings as dn_settings
from dn_ros.network.signals import Supervision
from ontogeny_common.modelfile import read_model
from ontogeny_common.models import open_model
from ontogeny_common.storage.records import pack_record
from support.driving import render_lesson_frame


class Learner(NamedTuple):
    network_class: type
    settings_class: type
    presets: dict
    teach: Callable
    count_key: str

    def open_network(self, file, **overrides):
        return open_model(file, self.network_class, self.settings_class, self.presets, overrides)

    def count_lessons(self, network):
        return network.get_summary()[self.count_key]


def teach_frame(network, index):
    images, disparity, angular = render_lesson_frame(index)
    labels = Supervision(disparity, angular=angular, linear=0.3)
    network.step(index / 10, *images, "supervised", labels)


def teach_object(network, index):
    reading = np.random.default_rng(index).random(6)
    network.learn({"reading": Numbers(reading), "label": Text(f"object {index}")})


LEARNERS = {
    "dn": Learner(
        dn.Network, dn_settings.NetworkSettings, dn_settings.PRESETS, teach_frame, "frames"
    ),
    "ae": Learner(ae.Network, ae_settings.AESettings, ae_settings.PRESETS, teach_object, "lessons"),
}


def pack_records(records):
    """Return `records` as layouts and bytes, which compare by value."""
    packed = {name: pack_record(record) for name, record in records.items() if record is not None}
    return {name: (layout, bytes(data)) for name, (layout, data) in packed.items()}


def read_packed(path, kind):
    return pack_records(read_model(path, kind))
