"""`ontogeny inspect`."""

import argparse
import json
from pathlib import Path

from ontogeny_tools.cli.parsing import CommandTree


def register_commands(commands: CommandTree) -> None:
    parser = commands.add("inspect", "Check a model file and print a summary.", run_inspect)
    parser.add_argument("model", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")


def run_inspect(options: argparse.Namespace) -> None:
    import yaml

    from ontogeny_common.modelfile import (
        get_model_format,
        read_model,
        read_model_kind,
        translate_record_errors,
    )

    kind = read_model_kind(options.model)
    records = read_model(options.model, kind)
    with translate_record_errors(options.model):
        if kind == "dn":
            from dn_ros.network.network import Network as DN

            summary = DN.from_records(records).get_summary()
        else:
            from ae_ros.network.network import Network as AE

            summary = AE.from_records(records).get_summary()
    byte_count = options.model.expanduser().stat().st_size
    version = get_model_format(options.model)
    text = json.dumps({"kind": kind, "format": version, "bytes": byte_count, **summary})
    if options.json:
        print(text)
    else:
        print(yaml.safe_dump(json.loads(text), sort_keys=False, allow_unicode=True), end="")
