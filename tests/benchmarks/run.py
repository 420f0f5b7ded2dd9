"""Time the product beside its rivals, and print a Markdown table for each part.

    python tests/benchmarks/run.py [PART ...]

A part is a file `PART_speed.py` here, whose `rows()` gives (task, seconds, rival, its seconds).
"""

import importlib
import sys
from pathlib import Path


def duration(seconds):
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
    unit, size = next(pair for pair in units.items() if seconds >= pair[1])
    return f"{float(f'{seconds / size:.2g}'):g} {unit}"


if __name__ == "__main__":
    known = sorted(
        path.stem.removesuffix("_speed") for path in Path(__file__).parent.glob("*_speed.py")
    )
    for part in sys.argv[1:] or known:
        print(f"\n## {part}\n\n| Task | Ours | Rival | Its time | Lead |\n|---|--:|---|--:|--:|")
        for task, ours, rival, theirs in importlib.import_module(f"{part}_speed").rows():
            against = f"{rival} | {duration(theirs)} | {theirs / ours:.1f}×" if rival else " | |"
            print(f"| {task} | {duration(ours)} | {against} |", flush=True)
