"""Show on a terminal how far a build has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Say = Callable[[str], None]


@contextmanager
def shown(name: str) -> Iterator[Say]:
    """A line that each call replaces, and that goes away at the end. Nothing in a pipe."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda stage: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    with Live(console=Console(stderr=True), transient=True, redirect_stdout=False) as line:
        yield lambda stage: line.update(Spinner("dots", Text(f"{name}: {stage}")), refresh=True)
