"""Which checkpoints from a study's different results belong on one curve, in the report and in MLflow."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from earmark.io.digests import digest
from earmark.results.result import Result

# These parts of an engine's identity say which checkpoint it is. The rest of a command is in its label's `program`.
NAMING = {"model", "model_revision", "revision", "checkpoint", "command", "weights_sha256"}


def flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def settings_of(result: Result, engine: str) -> dict[str, Any]:
    """Return an engine's flat identity, with what its label says of its program."""
    return dict(flat(result.study["engines"][engine])) | result.engine_label(engine).get("program", {})


def assignment(name: str, value: object) -> str:
    """Return `beam=5` for `command.beam`. A place in a list, as in `command.4`, keeps the list's name."""
    return f"{re.sub(r'^.*[.](?![0-9]+$)', '', name)}={value}"


def unlike(first: Mapping[str, Any], second: Mapping[str, Any], steps: tuple[int, int]) -> set[str]:
    """Return the flat settings in which two checkpoints differ, but for those that say which checkpoint each is."""

    def alike(one: object, other: object) -> bool:
        if not (isinstance(one, str) and isinstance(other, str)):
            return one == other
        are_paths = all("/" in text and " " not in text for text in (one, other))
        return are_paths or other in {one, one.replace(str(steps[0]), str(steps[1]))}

    return {name for name in {*first, *second} - NAMING if not alike(first.get(name), second.get(name))}


def of_last_training(
    family: str, results: Sequence[Result], experiments: Sequence[Result] = ()
) -> set[tuple[Result, int]]:
    """Return the family's steps, each with its result, that can be of the same training as the last result's.

    A step that gets other weights ends the earlier ones from there on. An experiment ends none, and is left out if it
    disagrees. Results and experiments are given oldest first.
    """
    kept: set[tuple[Result, int]] = set()
    seen: dict[tuple[int, str], str] = {}
    for at, result in enumerate([*results, *reversed(experiments)]):
        own = _weights(result, family)
        if changed := [step for (step, swept), weights in own.items() if seen.get((step, swept), weights) != weights]:
            if at >= len(results):
                continue
            kept = {(other, step) for other, step in kept if step < min(changed)}
            seen = {place: weights for place, weights in seen.items() if place[0] < min(changed)}
        kept |= {(result, step) for step, _ in own}
        seen |= own
    return kept


def _weights(result: Result, family: str) -> dict[tuple[int, str], str]:
    """Return a digest of each checkpoint of the family, by its step and swept values, and by its step and settings.

    The settings match an engine that ran alone with the same engine in a sweep.
    """
    found = defaultdict(set)
    for engine, label in result.study.get("labels", {}).items():
        if label["family"] == family and label["step"] is not None and engine in result.study["engines"]:
            weights = digest({name: value for name, value in result.study["engines"][engine].items() if name in NAMING})
            others = {name: value for name, value in settings_of(result, engine).items() if name not in NAMING}
            for place in (digest(label["swept"]), digest("settings", others)):
                found[label["step"], place].add(weights)
    # A sweep of the model itself has several weights under the same settings.
    return {place: weights.pop() for place, weights in found.items() if len(weights) == 1}
