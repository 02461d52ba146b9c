"""The common base: the clips that every compared run answered."""

from collections.abc import Mapping
from typing import TypeVar

Run = TypeVar("Run")

KEPT_SHARE = 0.75
SPARED_CLIPS = 5


def common_base(answered: Mapping[Run, set[str]]) -> tuple[set[str], set[Run]]:
    """The base, and the runs set apart because joining would empty it or shrink it by much.

    Much is more than five clips and more than a quarter of what the fullest run answered.
    """
    runs = sorted(answered, key=lambda run: (-len(answered[run]), sorted(answered[run])))
    fullest = base = answered[runs[0]]
    apart = set()
    for run in runs:
        shared = base & answered[run]
        if shared and len(shared) >= min(KEPT_SHARE * len(fullest), len(fullest) - SPARED_CLIPS):
            base = shared
        else:
            apart.add(run)
    return base, apart
