"""Progress bars for long-running commands."""

from collections.abc import Iterable, Iterator

from tqdm import tqdm


def show_progress[T](
    items: Iterable[T], label: str, unit: str, total: int | None = None
) -> Iterator[T]:
    """Yield `items`, and draw a progress bar on standard error if it is a terminal."""
    yield from tqdm(items, desc=label, unit=f" {unit}", total=total, disable=None, leave=False)
