"""Earmark: which speech recognizer to use, where it breaks, what it costs, and how sure that is."""

from typing import TYPE_CHECKING, Any

from earmark.errors import BadInput, EarmarkError

if TYPE_CHECKING:
    from earmark.analysis.comparison import Comparison
    from earmark.api import Score, compare, score

__all__ = ["BadInput", "Comparison", "EarmarkError", "Score", "compare", "score"]


def __getattr__(name: str) -> Any:
    # The API is loaded on first use, so that the command line and engine workers start quickly.
    if name in __all__:
        from earmark import api

        return getattr(api, name)
    raise AttributeError(f"module 'earmark' has no attribute '{name}'")
