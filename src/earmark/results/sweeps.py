"""Which commands compare two sides when a sweep has given one side's engines other names."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from earmark.analysis.ranking import repeats
from earmark.results.pairs import MOST_NAMED, Side
from earmark.results.result import Result
from earmark.results.sides import SELECTION
from earmark.schemas import Label

PLAIN = re.compile(r"[\w./-]+")


def remedy(baseline: Side, candidate: Side, command: str, options: Sequence[str]) -> str:
    """Return the commands that pair the engines of one family, or an empty text if no sweep keeps any apart."""
    before, after = _labels(baseline[1]), _labels(candidate[1])
    related = [
        (old, new)
        for old in before
        for new in after
        if old not in after
        and new not in before
        and before[old]["family"] == after[new]["family"]
        and bool(before[old]["swept"]) != bool(after[new]["swept"])
    ]
    if not related:
        return ""
    related = [(old, new) for old, new in related if before[old]["step"] == after[new]["step"]] or related
    alike = [
        (old, new)
        for old, new in related
        if baseline[1].study["engines"][old] == candidate[1].study["engines"][new]
        or (_has(baseline[1], old, after[new]["swept"]) and _has(candidate[1], new, before[old]["swept"]))
    ]
    offered = sorted(alike or related, key=lambda pair: -(after[pair[1]]["step"] or 0))
    which = "These have the same swept settings" if alike else "For example"
    lines = [f"A sweep gives each of its engines a new name, so name one on each side. {which}:"]
    for old, new in offered[:MOST_NAMED]:
        lines.append(f"  earmark {shlex.join([command, _written(baseline, old), _written(candidate, new), *options])}")
    if not candidate[1].written and (overrides := _without_sweep(before, after, alike)):
        lines += ["Or run the study without the sweep, and repeat this command:", f"  earmark run {overrides}"]
    return "\n".join(lines)


def _labels(result: Result) -> dict[str, Label]:
    if result.study["seed"] is None:  # transcripts, which no study made
        return {}
    takes = repeats(result.study)
    return {
        engine: result.engine_label(engine)
        for engine in result.rows(["engine"])["engine"].unique(maintain_order=True)
        if engine in result.study["engines"] and engine not in takes
    }


def _has(result: Result, engine: str, swept: Mapping[str, Any]) -> bool:
    """Return whether the engine is known to have these values, by its identity or by its program's options."""
    program = result.engine_label(engine).get("program", {})

    def setting(name: str) -> object:
        found: Any = result.study["engines"][engine]
        for part in name.split("."):
            found = found.get(part) if isinstance(found, Mapping) else None
        return program.get(name, found)

    return all(setting(name) == value for name, value in swept.items())


def _without_sweep(before: dict[str, Label], after: dict[str, Label], alike: list[tuple[str, str]]) -> str:
    """Return the overrides that give the candidate's engines the baseline's names again, if they are known."""
    values = {
        (f"engines.{after[new]['family']}.{name}", str(value))
        for _, new in alike
        for name, value in after[new]["swept"].items()
    }
    families = {after[new]["family"] for _, new in alike}
    old, new = (
        {(label["family"], label["step"]) for label in side.values() if label["family"] in families}
        for side in (before, after)
    )
    # A masked value, a list or a sentence would not mean the same on a command line.
    if old != new or len(dict(values)) < len(values) or not all(PLAIN.fullmatch(value) for _, value in values):
        return ""
    return shlex.join(f"{key}={'null' if value == 'None' else value}" for key, value in sorted(values))


def _written(side: Side, engine: str) -> str:
    """Return the side as the user wrote it, narrowed to one engine."""
    name, source = side[0], side[1].written
    parts = SELECTION.fullmatch(name) if name != source else None
    condition = f"/{parts['condition']}" if parts and parts["condition"] else ""
    return f"{engine}{condition}@{source}" if source else f"{engine}{condition}"
