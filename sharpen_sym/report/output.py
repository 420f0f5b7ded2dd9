"""Write a report in the format that a file's suffix names."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from sharpen_sym.errors import InputError
from sharpen_sym.output_files import Origin, origin, require_output, sealed, write_atomically
from sharpen_sym.report import figures, html_report, latex_report, markdown_report
from sharpen_sym.report.blocks import Block, Picture, pictures
from sharpen_sym.report.outline.certificates import Certify
from sharpen_sym.report.outline.report import outline
from sharpen_sym.results.report import Report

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


SUFFIXES = (".tex", ".pdf", ".md", ".qmd", ".html")


def require_format(path: Path, *, fragment: bool) -> None:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot tell the format of {path}: end it in one of {' '.join(SUFFIXES)}")
    if fragment and suffix != ".tex":
        raise InputError(rf"a fragment is LaTeX to \input, so {path} must end in .tex")
    if suffix == ".pdf":
        program()


def write(
    report: Report,
    path: Path,
    *,
    fragment: bool,
    marks: bool,
    certify: Certify,
    force: bool = False,
) -> None:
    """Figures of LaTeX and Markdown go beside the file. Nothing is written until all is made."""
    require_format(path, fragment=fragment)
    suffix, images = path.suffix.lower(), dict[str, bytes]()
    content: str | bytes
    if suffix == ".html":
        content = html_report.page(
            list(outline(report, html_report.ROOM, marks=marks, certify=certify))
        )
    elif suffix in (".md", ".qmd"):
        blocks = list(outline(report, markdown_report.ROOM, marks=marks))
        names, images = _figures(blocks, path, "png")
        content = markdown_report.document(blocks, names)
    else:
        blocks = list(
            outline(
                report, latex_report.FRAGMENT_ROOM if fragment else latex_report.ROOM, marks=marks
            )
        )
        names, images = _figures(blocks, path, "pdf")
        content = (latex_report.fragment if fragment else latex_report.document)(blocks, names)
        if suffix == ".pdf":
            content, images = compiled(content, images)[0], {}
    outputs = {path.with_name(name): image for name, image in images.items()} | {path: content}
    for file in outputs:
        require_output(file, report.files, force=force or _is_earlier_figure(file, path))
    for file, data in outputs.items():
        write_atomically(file, sealed(data, file.suffix.lower()[1:]))


def _is_earlier_figure(file: Path, report: Path) -> bool:
    """The figures of version 0.1.0 have no mark, but the report that it wrote names them."""
    text = report.read_bytes() if file != report and report.is_file() else b""
    return origin(text) is Origin.EARLIER and file.name.encode() in text


def _figures(
    blocks: Sequence[Block], path: Path, kind: str
) -> tuple[dict[Picture, str], dict[str, bytes]]:
    """The name of each picture's file, which needs no escaping, and what the file holds."""
    stem = re.sub(
        "[^a-zA-Z0-9-]", lambda match: f"-{ord(match[0]):x}-", path.stem.replace("_", "-")
    )
    names = {p: f"{stem}-figure-{k}.{kind}" for k, p in enumerate(pictures(blocks), 1)}
    return names, {name: figures.drawn(picture, kind) for picture, name in names.items()}
