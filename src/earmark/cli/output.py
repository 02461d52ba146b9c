"""Printing tables."""

import sys
from collections.abc import Iterable


def show(parts: Iterable[object]) -> None:
    from rich.console import Console

    # A log or a pipe has no width to wrap at.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    for part in parts:
        console.print(part)
