"""Turning a condition that lists several values of a setting into one condition for each."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from earmark.errors import BadInput

MAX_CONDITIONS = 1_000
UNITS = {"db", "hz", "ms", "s", "kbps"}

Settings = dict[str, Any]


def expanded(conditions: dict[str, Settings], where: str) -> dict[str, Settings]:
    """Expand each sweep: `noise: {snr_db: [10, -5]}` gives `noise-10db` and `noise-minus5db`.

    If the baseline is swept too, each variant is compared with the baseline at the same values.
    """
    variants = []
    for name, settings in conditions.items():
        for suffix, variant in _variants(settings):
            variants.append((name + suffix, suffix, variant))
            if len(variants) > MAX_CONDITIONS:
                raise BadInput(f"{where} sweeps more than the limit of {MAX_CONDITIONS} conditions. List fewer values.")
    names = [name for name, _, _ in variants]
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadInput(f"{where}: a sweep makes a second condition named '{twice[0]}'. Rename one, or drop the value.")
    return {name: variant | _paired(variant.get("baseline"), suffix, conditions) for name, suffix, variant in variants}


def _paired(baseline: object, suffix: str, conditions: dict[str, Settings]) -> Settings:
    """Select the variant of a swept baseline whose suffix occurs earliest in this condition's suffix."""
    swept = _variants(conditions[baseline]) if isinstance(baseline, str) and baseline in conditions else ()
    places = {own: f"{suffix}-".find(f"{own}-") for own, _ in swept}
    shared = sorted((place, own) for own, place in places.items() if place >= 0)
    return {"baseline": f"{baseline}{shared[0][1]}"} if shared else {}


def _variants(settings: Settings) -> Iterator[tuple[str, Settings]]:
    for choice in product(*(_choices(key, value) for key, value in settings.items())):
        yield "".join(suffix for suffix, _ in choice), dict(zip(settings, (value for _, value in choice), strict=True))


def _choices(key: str, value: Any) -> list[tuple[str, Any]]:
    if not (isinstance(value, list) and value):
        return [("", value)]
    if key == "steps" and all(isinstance(step, dict) for step in value):
        chains = product(*map(_variants, value))
        return [("".join(suffix for suffix, _ in steps), [step for _, step in steps]) for steps in chains]
    if not all(isinstance(each, int | float) for each in value):
        return [("", value)]
    unit = unit if (unit := key.rpartition("_")[2]) in UNITS else ""
    return [("-" + f"{each:g}".replace("-", "minus").replace(".", "p") + unit, each) for each in value]
