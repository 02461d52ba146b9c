"""Earmark: which speech recognizer to use, where it breaks, what it costs, and how sure that is."""

import os
from typing import TYPE_CHECKING, Any

from earmark.errors import BadInput, EarmarkError

if TYPE_CHECKING:
    from earmark.analysis.comparison import Comparison
    from earmark.api import Score, compare, score

# ONNX Runtime, which finds the speech in every recording, would otherwise send usage data to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["BadInput", "Comparison", "EarmarkError", "Score", "compare", "score"]


def __getattr__(name: str) -> Any:
    # The API is loaded on first use, so that the command line and engine workers start quickly.
    if name in __all__:
        from earmark import api

        return getattr(api, name)
    raise AttributeError(f"module 'earmark' has no attribute '{name}'")
