"""Places and formulas as plain text, of a length that suits a report."""

from pathlib import Path

from sharpen_sym.model.claim import Place
from sharpen_sym.model.expressions.printing import as_text
from sharpen_sym.model.findings import Cause, Finding
from sharpen_sym.model.trees.notation import as_written

MOST_REPAIRS = 3


def file_name(file: Path | str, *, whole: bool = False) -> str:
    """Unless it is `whole`, without the folders of whoever made the report."""
    path = Path(file)
    if path.is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return path.name if path.is_absolute() and not whole else str(path)


def where(place: Place, *, whole: bool = False) -> str:
    return f"{file_name(place.file, whole=whole)}:{place.line}"


def shortened(text: str, most: int = 600) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"


def reading(finding: Finding) -> str | None:
    """How the step was read, if it was."""
    if finding.cause is Cause.UNREAD:
        return None
    if finding.step is not None:
        return as_written(finding.step)
    return None if finding.verdict.claim is None else as_text(finding.verdict.claim)
