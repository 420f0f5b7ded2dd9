"""Compile LaTeX with the pdflatex that is installed."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from sharpen_sym.model.errors import InputError

SECONDS = 300


def program() -> str:
    if not (found := shutil.which("pdflatex")):
        raise InputError(
            "a PDF needs pdflatex, which is not on the PATH. Install TeX Live (on Debian, "
            "texlive-latex-recommended) or MiKTeX, or write .html or .tex, which need no TeX"
        )
    return found


def compiled(source: str, files: Mapping[str, bytes]) -> tuple[bytes, str]:
    """The PDF and TeX's log. `files` are those that the source includes."""
    command = [program(), "-no-shell-escape", "-interaction=batchmode", "-halt-on-error", "report"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, content in {**files, "report.tex": source.encode()}.items():
            (folder / file).write_bytes(content)
        for _ in range(2):
            try:
                run = subprocess.run(
                    command,
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise InputError(f"pdflatex did not finish in {SECONDS} s") from None
            logs = [path.read_bytes() for path in folder.glob("report.log")]
            log = b"".join([*logs, run.stderr]).decode(errors="replace")
            if run.returncode:
                error = re.search(r"^!.*(?:\n.+){0,6}", log, re.MULTILINE)
                problem = error[0] if error else log[-500:]
                raise InputError(f"pdflatex failed; look at any latex= that you gave:\n{problem}")
            if "undefined references" not in log:  # they are known only in a second run
                break
        return (folder / "report.pdf").read_bytes(), log
