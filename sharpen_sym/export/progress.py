"""Show on a terminal how far a build has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sharpen_sym import interrupts

Say = Callable[[str], None]


@contextmanager
def shown(name: str) -> Iterator[Say]:
    """Gives a function that names the stage. A Ctrl-C that was lost takes effect at the next."""
    with interrupts.remembered(), _line(name) as show:

        def say(stage: str) -> None:
            interrupts.raise_if_lost()
            show(stage)

        yield say


@contextmanager
def _line(name: str) -> Iterator[Say]:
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
