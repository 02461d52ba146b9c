"""Matplotlib figures as inline SVG, each drawn once for a page and once for a phone. Lengths are CSS pixels."""

import io
import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from earmark.errors import printable
from earmark.io.digests import digest

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDE, NARROW = 900, 343
INK, MUTED, RULE, BLUE, RED = "#1b2430", "#566170", "#dfe3e8", "#12569c", "#b23c17"
FONT = 12.5
# No font is embedded, so the width of a text can only be estimated.
LETTER = 0.53 * FONT
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": FONT,
    "font.family": "DejaVu Sans",
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


class Chart(NamedTuple):
    wide: Markup
    narrow: Markup


def chart(name: object, draw: Callable[["Figure", int], None]) -> Chart:
    """Draw a chart at both widths. `name` must be unique in a report, since the SVG's ids derive from it."""
    return Chart(*(_svg(digest(name, width), draw, width) for width in (WIDE, NARROW)))


def axes(figure: "Figure", width: int, height: float, margins: tuple[float, float, float, float]) -> "Axes":
    """Size the figure and add its axes. The margins are top, right, bottom and left."""
    top, right, bottom, left = margins
    figure.set_size_inches(width / 72, height / 72)
    return figure.add_axes((left / width, bottom / height, 1 - (left + right) / width, 1 - (top + bottom) / height))


def fitted(text: str, width: float) -> str:
    """Shorten a text to fit a width. It is cut in the middle, since similar names differ at their ends."""
    text, room = " ".join(printable(text).split()), max(5, int(width / LETTER + 0.5))
    return text if len(text) <= room else f"{text[: room // 3]}…{text[room // 3 + 1 - room :]}"


def _svg(salt: str, draw: Callable[["Figure", int], None], width: int) -> Markup:
    import matplotlib
    from matplotlib.figure import Figure

    svg = io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE | {"svg.hashsalt": salt})
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the browser draws the text
        figure = Figure(dpi=72, frameon=False)
        draw(figure, width)
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    box, body = re.split(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', svg.getvalue(), maxsplit=1)[1:]
    # Matplotlib has escaped all text. Its group ids are removed, because they repeat in every figure.
    return Markup(f"<svg {box}>" + re.sub(r">\s*\n\s*<", "><", re.sub(r'<g id="[^"]*"', "<g", body)))
