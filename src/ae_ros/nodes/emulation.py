"""The common part of the emulated sensors: hot-plugging, and sampling an object by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from ontogeny.msg import Tabletop
from std_msgs.msg import String
from std_srvs.srv import SetBool

from ontogeny_common.errors import InvalidInputError, format_suggestion
from ontogeny_common.nodes import Endpoint, OntogenyNode
from ontogeny_common.settings import setting

_POLL_PERIOD_S = 0.1


@dataclass(frozen=True)
class EmulationSettings:
    """The parameters of an emulated sensor."""

    table: str = setting("", "The YAML table to emulate. Empty selects the default in config/.")
    seed: int = setting(0, "Seed of the emulated samples.", low=0)
    plugged: bool = setting(True, "Whether the emulated sensor's topic exists from the start.")


def make_emulator_endpoints(name: str) -> tuple[Endpoint, ...]:
    """Return the subscriptions and services of the `SensorEmulator` called `name`."""
    return (
        Endpoint("subscribes", f"{name}/sense", "std_msgs/String", "The object name to sample."),
        Endpoint(
            "subscribes",
            "tabletop/state",
            "ontogeny/Tabletop",
            "Each shown object triggers one sample.",
        ),
        Endpoint(
            "serves", f"{name}/plug", "std_srvs/SetBool", "Creates or removes the sensor's topic."
        ),
    )


class SensorEmulator[T]:
    """Publishes `make_message(entry, rng)` on `topic` for each requested entry of `table`."""

    def __init__(
        self,
        node: OntogenyNode[Any],
        name: str,
        topic: str,
        message_type: Any,
        table: Mapping[str, T],
        make_message: Callable[[T, np.random.Generator], Any],
    ) -> None:
        self._node, self._topic, self._message_type = node, topic, message_type
        self._name, self._table, self._make_message = name, table, make_message
        self._rng = np.random.default_rng(node.settings.seed)
        self._publisher: Any = None
        self._shown_name = self._pending_name = ""
        self._set_plugged(node.settings.plugged)
        node.subscribe_adaptive(f"{name}/sense", [String], self._on_sense, latched=False)
        node.subscribe_adaptive("tabletop/state", [Tabletop], self._on_tabletop)
        node.create_service(SetBool, f"{name}/plug", self._on_plug)
        node.create_steady_timer(_POLL_PERIOD_S, self._publish_pending)

    def _on_sense(self, message: String) -> None:
        if self._publisher is None:
            raise InvalidInputError(f"The sensor is unplugged. Call {self._name}/plug first.")
        self._request_sample(message.data)

    def _on_tabletop(self, message: Tabletop) -> None:
        self._shown_name = self._pending_name = ""
        if message.shown:
            self._request_sample(message.shown)
            self._shown_name = message.shown

    def _on_plug(self, request: Any, response: Any) -> Any:
        self._set_plugged(request.data)
        response.success = True
        return response

    def _set_plugged(self, plugged: bool) -> None:
        if plugged and self._publisher is None:
            self._publisher = self._node.create_publisher(self._message_type, self._topic, 10)
            self._pending_name = self._shown_name
        elif not plugged and self._publisher is not None:
            self._node.destroy_publisher(self._publisher)
            self._publisher = None

    def _request_sample(self, name: str) -> None:
        if name not in self._table:
            raise InvalidInputError(
                f"The table has no {name[:80]!r}. {format_suggestion(name[:80], self._table)}"
            )
        self._pending_name = name
        self._publish_pending()

    def _publish_pending(self) -> None:
        """Publish the pending sample once there is a subscriber, so discovery cannot lose it."""
        if self._pending_name and self._publisher and self._publisher.get_subscription_count():
            self._publisher.publish(self._make_message(self._table[self._pending_name], self._rng))
            self._pending_name = ""
