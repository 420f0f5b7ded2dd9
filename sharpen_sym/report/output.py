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
from sharpen_sym.report.blocks import Block, Picture, find_pictures
from sharpen_sym.report.outline.certificates import Certify
from sharpen_sym.report.outline.report import outline
from sharpen_sym.results.report import Report

SUFFIXES = (".tex", ".pdf", ".md", ".qmd", ".html")
PDFLATEX_SECONDS = 300


def find_pdflatex() -> str:
    """Return the path of pdflatex, or raise an error that says how to get it."""
    if not (found := shutil.which("pdflatex")):
        raise InputError(
            "a PDF needs pdflatex, which is not on the PATH. Install TeX Live (on Debian, "
            "texlive-latex-recommended) or MiKTeX, or write .html or .tex, which need no TeX"
        )
    return found


def compile_pdf(source: str, files: Mapping[str, bytes]) -> tuple[bytes, str]:
    """Run pdflatex, and return the PDF and the log. `files` are those that the source includes."""
    command = [
        find_pdflatex(),
        "-no-shell-escape",
        "-interaction=batchmode",
        "-halt-on-error",
        "report",
    ]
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
                    timeout=PDFLATEX_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise InputError(f"pdflatex did not finish in {PDFLATEX_SECONDS} s") from None
            logs = [path.read_bytes() for path in folder.glob("report.log")]
            log = b"".join([*logs, run.stderr]).decode(errors="replace")
            if run.returncode:
                error = re.search(r"^!.*(?:\n.+){0,6}", log, re.MULTILINE)
                problem = error[0] if error else log[-500:]
                raise InputError(f"pdflatex failed; look at any latex= that you gave:\n{problem}")
            if "undefined references" not in log:  # they are known only in a second run
                break
        return (folder / "report.pdf").read_bytes(), log


def require_format(path: Path, *, fragment: bool) -> None:
    """Raise an `InputError` unless a report can be written in the format of this path."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot tell the format of {path}: end it in one of {' '.join(SUFFIXES)}")
    if fragment and suffix != ".tex":
        raise InputError(rf"a fragment is LaTeX to \input, so {path} must end in .tex")
    if suffix == ".pdf":
        find_pdflatex()


def write(
    report: Report,
    path: Path,
    *,
    fragment: bool,
    marks: bool,
    certify: Certify,
    force: bool = False,
) -> None:
    """Write the report, and any figure files beside it. Nothing is written until all is ready."""
    require_format(path, fragment=fragment)
    content, images = _render(report, path, fragment, marks, certify)
    outputs = {path.with_name(name): image for name, image in images.items()} | {path: content}
    for file in outputs:
        require_output(file, report.files, force=force or _is_earlier_figure(file, path))
    for file, data in outputs.items():
        write_atomically(file, sealed(data, file.suffix.lower()[1:]))


def _render(
    report: Report, path: Path, fragment: bool, marks: bool, certify: Certify
) -> tuple[str | bytes, dict[str, bytes]]:
    """Return the content of the report's file, and the figure files to put beside it."""
    suffix = path.suffix.lower()
    if suffix == ".html":
        blocks = list(outline(report, html_report.ROOM, marks=marks, certify=certify))
        return html_report.page(blocks), {}
    if suffix in (".md", ".qmd"):
        blocks = list(outline(report, markdown_report.ROOM, marks=marks))
        names, images = _render_figures(blocks, path, "png")
        return markdown_report.document(blocks, names), images
    room = latex_report.FRAGMENT_ROOM if fragment else latex_report.ROOM
    blocks = list(outline(report, room, marks=marks))
    names, images = _render_figures(blocks, path, "pdf")
    to_source = latex_report.fragment if fragment else latex_report.document
    source = to_source(blocks, names)
    if suffix == ".pdf":
        pdf, _ = compile_pdf(source, images)
        return pdf, {}
    return source, images


def _is_earlier_figure(file: Path, report: Path) -> bool:
    """Whether a report of version 0.1.0 names this figure, which then had no checksum."""
    text = report.read_bytes() if file != report and report.is_file() else b""
    return origin(text) is Origin.EARLIER and file.name.encode() in text


def _render_figures(
    blocks: Sequence[Block], path: Path, kind: str
) -> tuple[dict[Picture, str], dict[str, bytes]]:
    """Return a file name that needs no escaping for each picture, and each file's bytes."""
    stem = re.sub(
        "[^a-zA-Z0-9-]", lambda match: f"-{ord(match[0]):x}-", path.stem.replace("_", "-")
    )
    names = {p: f"{stem}-figure-{k}.{kind}" for k, p in enumerate(find_pictures(blocks), 1)}
    return names, {name: figures.render_picture(picture, kind) for picture, name in names.items()}
