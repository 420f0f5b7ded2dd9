"""In a notebook, running a cell again replaces what it recorded before."""

import sys
from dataclasses import dataclass
from typing import Any

from sharpen_sym.results.report import Entry


@dataclass(frozen=True)
class Run:
    cell: str  # its id, or its text if the front end sends no id
    execution: Any

    def repeats(self, earlier: "Run | None") -> bool:
        if earlier is None:
            return False
        return earlier.cell == self.cell and earlier.execution is not self.execution


def current_run() -> Run | None:
    """Of the cell that IPython is running, if it is."""
    shell = (ipython := sys.modules.get("IPython")) and ipython.get_ipython()
    if not shell or (execution := shell.displayhook.exec_result) is None:
        return None
    return Run(getattr(execution.info, "cell_id", None) or execution.info.raw_cell, execution)


class Entries(list[Entry]):
    """A cell's entries keep their place among the others."""

    def __init__(self) -> None:
        self._runs: dict[int, Run] = {}

    def append(self, entry: Entry) -> None:
        if (run := current_run()) is None:
            super().append(entry)
            return
        runs = [self._runs.get(id(each)) for each in self]
        own = [place for place, each in enumerate(runs) if each and each.cell == run.cell]
        self.insert(own[-1] + 1 if own else len(self), entry)
        for place in reversed(own):
            if run.repeats(runs[place]):
                del self._runs[id(self.pop(place))]
        self._runs[id(entry)] = run
