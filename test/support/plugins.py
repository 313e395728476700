"""Registers a class as a plug-in sense, through a real entry point."""

import sys
import types


def install_sense(sense_class, directory, monkeypatch):
    """Install ``sense_class`` as the sense named "custom"."""
    module = types.ModuleType("custom_sense")
    module.Custom = sense_class
    monkeypatch.setitem(sys.modules, module.__name__, module)
    (info := directory / "custom_sense-1.0.dist-info").mkdir(exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: custom_sense\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[ontogeny.senses]\ncustom = custom_sense:Custom\n")
    monkeypatch.syspath_prepend(directory)
