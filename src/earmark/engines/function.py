"""A Python function as an engine. Only `earmark.evaluate` can ask it, since no file may name code to import."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from earmark.engines.base import Recognizer
from earmark.engines.own import Own
from earmark.errors import BadInput
from earmark.workspace import Locate

_functions: dict[str, Recognizer] = {}
_turn = threading.Lock()


@contextmanager
def offering(functions: Mapping[str, Recognizer]) -> Iterator[None]:
    """Within this block, engines of the kind `function` call these functions, by name."""
    if not _turn.acquire(blocking=False):
        raise BadInput("Another earmark.evaluate is running in this process. Call one after the other.")
    try:
        _functions.update(functions)
        yield
    finally:
        _functions.clear()
        _turn.release()


class Function(Own):
    name: str  # part of the identity, so that two functions of one revision share no answers

    TRIALS = False

    def columns_read(self) -> list[str] | None:
        return None

    def check_installed(self) -> None:
        if self.name not in _functions:
            raise BadInput(f"{self.name} is a Python function. Run this study with earmark.evaluate.")

    def load(self, locate: Locate, threads: int) -> Recognizer:
        return _functions[self.name]
