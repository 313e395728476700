"""Where the package's executables, configuration and message definitions are installed."""

import sys
from pathlib import Path

from ontogeny_common.errors import OntogenyError

_PARENTS = Path(__file__).absolute().parents


def get_share_path(*parts: str) -> Path:
    """Return the path of an installed file, such as `get_share_path("config", "fastdds.xml")`."""
    # An editable install runs from the source tree. Otherwise, this module lies below the prefix.
    for root in (_PARENTS[3], *(prefix / "share" / "ontogeny" for prefix in _PARENTS)):
        if (root / "config" / "fastdds.xml").is_file():
            return root.joinpath(*parts)
    raise OntogenyError("The package's share/ontogeny directory is missing. Install it again.")


def get_executable_path(name: str) -> Path:
    """Return the path of the executable `name`, as pip or colcon installed it."""
    for prefix in (*_PARENTS, Path(sys.prefix)):
        if (prefix / "share" / "ontogeny").is_dir():
            for path in (prefix / "bin" / name, prefix / "lib" / "ontogeny" / name):
                if path.is_file():
                    return path
    raise OntogenyError(f"{name} is not installed. Install the package again.")
