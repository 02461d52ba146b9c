"""Turning an engine or a condition that lists several values of a setting into one for each value."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import permutations, product
from pathlib import PurePath
from typing import Any

from earmark.config.axes import Axis, axes_of
from earmark.config.options import JOINED, OPTION
from earmark.engines.base import Labelled
from earmark.environment import Hidden, with_texts
from earmark.errors import BadInput
from earmark.io.digests import digest
from earmark.schemas import GROUPS, Values
from earmark.settings import class_of

LIMIT = 1_000
UNITS = {"db", "hz", "ms", "s", "kbps"}
NAME_CHARACTERS = 32
# These settings of an engine say which checkpoint it is. Their lists go together, value by value.
CHECKPOINT = {"model", "model_revision", "revision", "checkpoint", "files"}
STEP = "{step}"
STEP_PLACEHOLDER = re.compile(r"(?<!\{)\{step\}|\{step\}(?!\})")
STEP_IN_PATH = [
    re.compile(rf"(?<![a-z])(?:{words})s?[-_=/]?(\d+)(?![^\W_]|\.\d)", re.IGNORECASE)
    for words in ("step|iter", "checkpoint|ckpt", "epoch")
]


@dataclass(frozen=True)
class Point:
    family: str  # the name before the sweep
    settings: Values
    swept: Values  # the values as a result may show them, by each setting's dotted name
    written: Values = field(default_factory=dict)  # the settings before `{step}` was filled in


@dataclass(frozen=True)
class _Choice:
    """One value of a swept setting, with those of the settings that go together with it."""

    suffix: str
    values: dict[tuple[str | int, ...], Any]
    swept: Values


def expanded(
    group: str, entries: dict[str, Values], hidden: Hidden, where: str, spelled: Mapping[str, Sequence[str]] = {}
) -> dict[str, Point]:
    """Expand each sweep: `noise: {snr_db: [10, -5]}` gives `noise-10db` and `noise-minus5db`.

    If a condition's baseline is swept too, each point is compared with the baseline at the same values.
    `spelled` has each engine's steps as its paths write them, which may be with leading zeros.
    """
    points: list[tuple[str, Point]] = []
    for family, settings in entries.items():
        steps = {int(step): step for step in spelled.get(family, ())}
        for suffix, point in _points(group, family, settings, steps, hidden, f"{where}: {group}.{family}"):
            points.append((suffix, point))
            if len(points) > LIMIT:
                raise BadInput(f"{where} sweeps more than the limit of {LIMIT} {group}. List fewer values.")
    if twice := [name for name, count in Counter(p.family + suffix for suffix, p in points).items() if count > 1]:
        raise BadInput(
            f"{where}: a sweep makes a second {GROUPS[group]} named '{twice[0]}'. Rename one, or drop the value."
        )
    for suffix, point in points:
        if group == "conditions" and isinstance(baseline := point.settings.get("baseline"), str):
            places = {own: f"{suffix}-".find(f"{own}-") for own, other in points if other.family == baseline}
            if shared := sorted((place, own) for own, place in places.items() if place >= 0):
                point.settings["baseline"] += shared[0][1]
    return {point.family + suffix: point for suffix, point in points}


def takes_steps(settings: Values) -> bool:
    """Return whether an engine's `step` is a checkpoint's. A plugin may have its own setting of that name."""
    kind = class_of("engines", str(settings.get("kind")))
    return bool(kind and issubclass(kind, Labelled) and kind.model_fields["step"].exclude)


def _points(
    group: str, family: str, settings: Values, spelled: dict[int, str], hidden: Hidden, where: str
) -> Iterator[tuple[str, Point]]:
    axes, has_steps = list(axes_of(group, settings)), False
    if group == "engines":
        kind = class_of(group, str(settings.get("kind")))
        has_steps = takes_steps(settings)
        fixed = {"takes", "tags", "training_sets", *getattr(kind, "OPERATIONAL", ())}
        if names := [axis.name for axis in axes if axis.place[0] in fixed]:
            raise BadInput(f"{where}: {names[0]} does not change the answers, so it cannot be swept. Give one value.")
        dimensions = _of_engine(axes, settings, has_steps, hidden, where)
    else:
        dimensions = [_choices(axis, "", hidden) for axis in axes]
    for choices in product(*dimensions):
        own = deepcopy(settings)
        for place, value in (each for choice in choices for each in choice.values.items()):
            holder: Any = own
            for key in place[:-1]:
                holder = holder[key]
            holder[place[-1]] = value
        step = own.get("step") if has_steps else None
        filled = own if step is None else _at_step(own, spelled[step] if spelled else step)
        swept = {name: value for choice in choices for name, value in choice.swept.items()}
        yield "".join(choice.suffix for choice in choices), Point(family, filled, swept, own)


def _at_step(settings: Values, step: object) -> Values:
    return dict(with_texts(settings, lambda text: STEP_PLACEHOLDER.sub(str(step), text)))


def _of_engine(axes: list[Axis], settings: Values, has_steps: bool, hidden: Hidden, where: str) -> list[list[_Choice]]:
    """Return the choices in each dimension. The settings that name a checkpoint are one dimension."""
    step = next((axis for axis in axes if has_steps and axis.place == ("step",)), None)
    tied = [axis for axis in axes if axis.place[0] in CHECKPOINT]
    arguments = [axis for axis in axes if axis.place[0] == "command"]
    tied += [a for a in arguments if (tied and len(a.place) == 1) or any(a.values == b.values for b in tied)]
    tied += [a for a in axes if a not in tied and any(_names_files(a, b) for b in tied if b.place[0] == "files")]
    free = [_with_option(axis, settings, hidden) for axis in axes if axis not in [*tied, step]]
    others = [_choices(axis, f"-{axis.key.replace('.', '-')}", hidden) for axis in free]
    if has_steps and STEP in str({key: value for key, value in settings.items() if key != "tags"}):
        models = [_together(tied, None, None, hidden, where)] if tied else []
        return [*models, *([_together([], step, step.values, hidden, where)] if step else []), *others]
    if step and not tied:
        raise BadInput(
            f"{where}: every step would be the same model. Put {STEP} in its path, as in "
            f"`model: 'ckpt/step-{STEP}'`, or list a model for each step."
        )
    steps = step.values if step else _steps_in(tied) if has_steps else None
    if steps and not step and settings.get("step") is not None and steps != [settings["step"]]:
        raise BadInput(f"{where}: its paths state other steps than `step` does. Remove it, or list one for each.")
    return [_together(tied, step, steps, hidden, where), *others] if tied else others


def overlap(value: Any, listed: Any) -> bool:
    """Return whether the value is a path in or above an entry of `files`, as `--model=a/model.bin` is for `a`."""
    if isinstance(listed, list):
        return any(overlap(value, each) for each in listed)
    if not (isinstance(value, str) and isinstance(listed, str)):
        return False
    first, second = PurePath(re.sub(r"^[\w.-]+=(?=.)", "", value)), PurePath(listed)
    return any(a.parts and b.is_relative_to(a) for a, b in permutations((first, second)))


def _names_files(axis: Axis, files: Axis) -> bool:
    """Return whether each value overlaps its own entry of `files`."""
    pairs = list(zip(axis.values, files.values, strict=False))
    # A path that fits every entry, such as that of a script which all of them list, tells no checkpoint.
    return all(overlap(value, own) and not all(overlap(value, each) for each in files.values) for value, own in pairs)


def _with_option(axis: Axis, settings: Values, hidden: Hidden) -> Axis:
    """Name a command's swept argument after its option, as in `--beam 5`, `--beam=5` or `beam=5`."""
    if axis.place[0] != "command" or len(axis.place) != 2 or not isinstance(at := axis.place[1], int) or not at:
        return axis
    texts = list(map(str, hidden.masked(axis.values)))
    if (joined := JOINED.match(texts[0])) and all(each.startswith(joined[0]) for each in texts):
        return replace(axis, option=joined[1], prefix=joined[0])
    before = settings["command"][at - 1]
    if settings["command"].count(before) == 1 and (option := OPTION.fullmatch(str(hidden.masked(before)))):
        return replace(axis, option=option[1])
    return axis


def _together(
    tied: list[Axis], step: Axis | None, steps: list[int] | None, hidden: Hidden, where: str
) -> list[_Choice]:
    axes = [*tied, step] if step else tied
    if len({len(axis.values) for axis in axes}) > 1:
        lengths = ", ".join(f"{axis.name} has {len(axis.values)}" for axis in axes)
        raise BadInput(f"{where}: each checkpoint takes one value from each list, but {lengths}. Make them as long.")
    choices = []
    for index, choice in enumerate(_choices(step, "-step", hidden) if step else _choices(tied[0], "", hidden)):
        values = {axis.place: axis.values[index] for axis in axes}
        if steps:  # the step says which checkpoint this is, so that the points of one curve have the same `swept`
            choices.append(replace(choice, values=values | {("step",): steps[index]}, swept={}))
        else:
            choices.append(replace(choice, values=values))
    return choices


def _steps_in(axes: list[Axis]) -> list[int] | None:
    """Return the steps that the checkpoints' paths state, if each states another."""
    for axis, pattern in product(axes, STEP_IN_PATH):
        found = [pattern.findall(str(value)) for value in axis.values]
        if all(found) and len(set(steps := [int(each[-1]) for each in found])) == len(steps):
            return steps
    return None


def _choices(axis: Axis, prefix: str, hidden: Hidden) -> list[_Choice]:
    shown = hidden.masked(axis.values)
    if axis.prefix:
        shown = [each.removeprefix(axis.prefix) for each in shown]
    if axis.place[0] in {*CHECKPOINT, "command"} or axis.key == "source":
        shown = _distinctive(shown)
    unit = unit if not prefix and (unit := axis.key.rpartition("_")[2]) in UNITS else ""
    words = list(map(_word, shown))
    choices = []
    for value, seen, word in zip(axis.values, shown, words, strict=True):
        clash = any(other == word and each != value for each, other in zip(axis.values, words, strict=True))
        if clash or len(word) > NAME_CHARACTERS:
            word = f"{word[: NAME_CHARACTERS - 7].rstrip('-')}-{digest(value)[:6]}"
        choices.append(_Choice(f"{prefix}-{word}{unit}", {axis.place: value}, {axis.name: seen}))
    return choices


def _distinctive(values: list[Any]) -> list[Any]:
    """Return paths, or lists of them, without the parts that all share, since a result holds no paths."""
    if not all(isinstance(each, str | list) for each in values):
        return values
    texts = ["/".join(map(str, each)) if isinstance(each, list) else each for each in values]
    parts = [re.split(r"[/\\]", text.rstrip("/\\")) for text in texts]
    for edge in (0, -1):
        while min(map(len, parts)) > 1 and len({each[edge] for each in parts}) == 1:
            for each in parts:
                del each[edge]
    return list(map("/".join, parts))


def _word(value: Any) -> str:
    """Return a value as a part of a name: -0.5 gives `minus0p5`."""
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    if isinstance(value, int | float):
        number = str(value) if isinstance(value, int) else f"{value:g}"
        return number.replace("-", "minus").replace(".", "p").replace("+", "")
    if isinstance(value, dict | list):
        parts = [part for item in value.items() for part in item] if isinstance(value, dict) else value
        return "-".join(map(_word, parts)) or "empty"
    return re.sub(r"\W+", "-", str(value)).strip("-") or "empty"
