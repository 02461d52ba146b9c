"""Printing tables, and the ending of a run."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.console import Console

# These environment variables reach the report stage. One asks for every table, and one names a file for its output.
DETAILS, ENDING = "EARMARK_DETAILS", "EARMARK_ENDING_FILE"

details_option = click.option("--details", is_flag=True, help="Also print every table of every engine.")


def _console() -> "Console":
    from rich.console import Console

    # A log or a pipe has no width to wrap at.
    return Console(width=None if sys.stdout.isatty() else 10_000)


def show(parts: Iterable[object]) -> None:
    console = _console()
    for part in parts:
        console.print(part)


def show_last(parts: Iterable[object]) -> None:
    """Leave the output to a command that waits in `ending_last`, or print it now if there is none."""
    if not (file := os.environ.get(ENDING)):
        show(parts)
        return
    with (console := _console()).capture() as captured:
        for part in parts:
            console.print(part)
    Path(file).write_text(captured.get(), encoding="utf-8")


@contextmanager
def ending_last(*, details: bool = False) -> Iterator[None]:
    """Print the report stage's output after this block, so that DVC's closing advice does not push it away."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "ending.txt")
        os.environ.update(variables := {ENDING: str(file)} | ({DETAILS: "1"} if details else {}))
        try:
            yield
        finally:
            for name in variables:
                del os.environ[name]
            if file.exists():
                sys.stdout.write(file.read_text(encoding="utf-8"))
