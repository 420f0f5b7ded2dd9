"""Draw a picture with Matplotlib, leaving pyplot and the user's own settings alone."""

import io
from typing import Any

from sharpen_sym.errors import InputError
from sharpen_sym.report.blocks import Picture, plain_text

_INCHES = (5.0, 3.0)
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "sharpen-sym",
}
# Without dates, the same report gives the same bytes.
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def render_picture(picture: Picture, kind: str) -> bytes:
    """Return the picture as the bytes of a file. `kind` is "pdf", "svg" or "png"."""
    if isinstance(picture.draw, str):
        return picture.draw.encode()
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE):
        figure, file = Figure(_INCHES, layout="constrained"), io.BytesIO()
        try:
            picture.draw(figure.subplots())
            figure.savefig(file, format=kind, dpi=160, metadata=_UNDATED[kind])
        except Exception as failure:  # `draw` is the author's code, and chose what is saved.
            problem = f"{type(failure).__name__}: {failure}"
            caption = plain_text(picture.caption)
            raise InputError(f"cannot draw the figure “{caption}”: {problem}") from failure
    return file.getvalue()
