"""The state of a model before its last `teach` command, and reverting to it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ontogeny_common.errors import OntogenyError
from ontogeny_common.modelfile import ModelFile, read_model
from ontogeny_common.storage.paths import (
    DRAFT,
    PREVIOUS,
    SUPERSEDED,
    get_sidecar_path,
    replace_model,
    sync_path,
)


@contextmanager
def keep_previous_state(file: ModelFile) -> Iterator[None]:
    """Make the writes of the block one revertible command. If it raises, they are rolled back."""
    file.write({})
    previous = get_sidecar_path(file.path, PREVIOUS)
    superseded = get_sidecar_path(file.path, SUPERSEDED)
    draft = _copy_to_draft(file.path)
    superseded.unlink(missing_ok=True)
    if previous.exists():
        previous.replace(superseded)
    replace_model(draft, previous)
    file.preserves_previous = True
    try:
        yield
    except BaseException:
        if previous.exists():  # unless its directory was deleted
            file.discard_unsaved()
            _install_state(previous, file)
        if superseded.exists():
            superseded.replace(previous)
        raise
    finally:
        file.preserves_previous = False
    superseded.unlink(missing_ok=True)
    if previous.exists():  # `file.path` may have changed during the command
        previous.replace(get_sidecar_path(file.path, PREVIOUS))


def revert_model(path: Path, kind: str) -> None:
    """Exchange the model at `path` with its previous state, so that a second call undoes this."""
    previous = get_sidecar_path(path.expanduser().resolve(), PREVIOUS)
    if not previous.exists():
        raise OntogenyError(
            f"{path} has no previous state. A `teach` command saves one, and erasing a concept "
            "or a lesson deletes it."
        )
    with ModelFile(path, kind) as file:
        if previous.stat().st_size:
            read_model(previous, kind)
        elif file.path.exists():
            read_model(file.path, kind)
        draft = _copy_to_draft(file.path)
        _install_state(previous, file)
        replace_model(draft, previous)


def _copy_to_draft(model_path: Path) -> Path:
    """Copy the model to its draft file, which is left empty if there is no model."""
    draft = get_sidecar_path(model_path, DRAFT)
    try:
        if model_path.exists():
            shutil.copy(model_path, draft)
        else:
            draft.write_bytes(b"")
        sync_path(draft)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OntogenyError(
            f"Cannot keep a copy of {model_path}: {error}. "
            "Free some space or check its permissions."
        ) from error
    return draft


def _install_state(state_path: Path, file: ModelFile) -> None:
    """Move the state at `state_path` to `file`. An empty state deletes the model."""
    replace_model(state_path if state_path.stat().st_size else None, file.path)
    state_path.unlink(missing_ok=True)
    file.reload_state()
