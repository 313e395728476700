"""`ontogeny compile`."""

import argparse
import gc
import os
import signal
from collections.abc import Callable
from functools import partial

from ontogeny_tools.cli.parsing import CommandTree

_MAX_COMPILER_COUNT = 3
"""Each process takes about 400 MB, and more would only wait for DN's kernels."""


def register_commands(commands: CommandTree) -> None:
    parser = commands.add(
        "compile",
        "Compile the inner loops and fetch the pretrained encoders, once per install.",
        prepare_install,
    )
    parser.add_argument(
        "--no-encoders", action="store_true", help="Download nothing. For DN, or the light senses."
    )


def prepare_install(arguments: argparse.Namespace) -> None:
    """Run the steps in parallel processes. All finish before an error is raised."""
    from concurrent.futures import ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    from ontogeny_common.runtime.progress import show_progress

    downloads = [] if arguments.no_encoders else [_fetch_encoders]
    steps = [*downloads, *_list_compile_steps()]
    process_count = len(downloads) + min(os.cpu_count() or 1, _MAX_COMPILER_COUNT)
    with ProcessPoolExecutor(process_count, get_context("fork"), _initialize_worker) as pool:
        futures = [pool.submit(step) for step in steps]
        for future in show_progress(as_completed(futures), "compile", "steps", len(steps)):
            future.result()


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.freeze()
    gc.set_threshold(100_000)  # Numba keeps most of the objects that it creates


def _fetch_encoders() -> None:
    from ae_ros.network.settings import AESettings
    from ae_ros.senses.encoders.store import load_encoder
    from ae_ros.senses.pretrained import QuantizedDinov2Sense, QuantizedWhisperSense

    for sense_class in (QuantizedDinov2Sense, QuantizedWhisperSense):
        load_encoder(sense_class(AESettings()).encoder_spec)


def _list_compile_steps() -> list[Callable[[], None]]:
    """List the steps, longest first. DN's warm-up ends with the obstacles and the routes."""
    from dn_ros import obstacles
    from dn_ros.network.routes.warm_up import warm_up_routes

    return [
        partial(_warm_up_dn, "default"),
        obstacles.warm_up,
        warm_up_routes,
        _warm_up_simulators,
        _warm_up_ae,
        partial(_warm_up_dn, "paper"),
    ]


def _warm_up_dn(preset: str) -> None:
    from dn_ros.network.network import Network
    from dn_ros.network.settings import PRESETS, NetworkSettings
    from ontogeny_common.settings import resolve_settings

    Network(resolve_settings(NetworkSettings, PRESETS[preset])).warm_up()


def _warm_up_ae() -> None:
    from ae_ros.network.network import Network
    from ae_ros.network.settings import PRESETS, AESettings
    from ae_ros.senses.settings import LIGHT_SENSES
    from ontogeny_common.settings import resolve_settings

    for preset in PRESETS.values():
        Network(resolve_settings(AESettings, LIGHT_SENSES, preset)).warm_up()


def _warm_up_simulators() -> None:
    from ae_ros.simulation.tabletop import TabletopScene
    from dn_ros.simulation.walkway import Walkway

    Walkway(0).warm_up()
    TabletopScene(0, (64, 64))
