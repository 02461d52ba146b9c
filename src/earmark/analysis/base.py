"""The common base: the clips that every compared run answered."""

from collections.abc import Mapping
from typing import TypeVar

Run = TypeVar("Run")

SPARED_CLIPS = 5


def common_base(answered: Mapping[Run, set[str]]) -> tuple[set[str], set[Run]]:
    """The base, and the runs set apart because joining would empty it or shrink it by much.

    Much is over a quarter of what the fullest run answered. A small set may lose five clips, up to half of it.
    """
    runs = sorted(answered, key=lambda run: (-len(answered[run]), sorted(answered[run])))
    fullest = base = answered[runs[0]]
    allowed_loss = max(len(fullest) / 4, min(len(fullest) / 2, SPARED_CLIPS))
    apart = set()
    for run in runs:
        shared = base & answered[run]
        if shared and len(fullest) - len(shared) <= allowed_loss:
            base = shared
        else:
            apart.add(run)
    return base, apart
