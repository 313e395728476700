"""The images of hidden neurons."""

import pytest

from benchmarks._drives import create_network
from dn_ros.network.signals import Supervision
from support.driving import render_lesson_frame


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_gallery_lists_labeled_neurons_by_descending_age(preset):
    network = create_network(preset, hidden__neurons=16)
    for frame in range(30):
        images, disparity, angular = render_lesson_frame(frame)
        network.step(frame / 10, *images, "supervised", Supervision(disparity, angular=angular))
    neurons = network.render_gallery(3)
    ages = [neuron.age for neuron in neurons]
    assert ages == sorted(ages, reverse=True)
    assert len(neurons) == 3
    assert all(neuron.image.std() > 5 and neuron.label for neuron in neurons)
