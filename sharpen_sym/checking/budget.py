"""Give a part of a search its own share of the work."""

from collections.abc import Iterator
from contextlib import contextmanager

from sharpen_sym.numerics.work import OutOfWork, allowance, exhausted


@contextmanager
def attempt(seconds: float) -> Iterator[None]:
    """Abandon the block after these nominal seconds, and go on unless an outer limit is spent."""
    try:
        with allowance(seconds):
            yield
    except OutOfWork:
        if exhausted():
            raise
