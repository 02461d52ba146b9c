"""Sentences on the later takes of an engine that disagree with its first, which is the one that is ranked."""

from collections.abc import Iterator

import polars as pl

from earmark.analysis.comparison import Statistics, qualified
from earmark.analysis.intervals import ALPHA
from earmark.results.pairs import paired_change
from earmark.results.result import Result
from earmark.schemas import RUN, Row
from earmark.views.choice import NAMED, listed
from earmark.views.terminal import counted, percent, with_interval

NEEDED = [*RUN, "clip_id", "speaker", "hypothesis", "errors", "ref_words"]


def disagreements(result: Result, corpus: str, condition: str, pick: str | None = None) -> list[str]:
    """Return a sentence for each engine that a later take disagrees with. The engine that is picked comes first."""
    later: dict[str, list[str]] = {}
    for name, identity in result.study["engines"].items():
        if "take" in identity:
            later.setdefault(name.removesuffix(f"-take-{identity['take']}"), []).append(name)
    if not later:
        return []
    clips = result.rows(NEEDED, corpus=corpus).sort("clip_id")
    runs, found = clips.partition_by("engine", "condition", as_dict=True), {}
    for engine in sorted(later, key=lambda engine: engine != pick):
        changes = list(_changes(runs, engine, later[engine], result.statistics))
        if sentence := _sentence(engine, changes, condition, result.statistics):
            found[engine] = sentence
    rest = list(found)[NAMED:]
    return [*list(found.values())[:NAMED], *([f"Later takes also disagree for {listed(rest)}."] if rest else [])]


def _changes(
    runs: dict[tuple[str, ...], pl.DataFrame], engine: str, takes: list[str], statistics: Statistics
) -> Iterator[Row]:
    """Pair each later take with the first under each condition, on the clips that both answered."""
    for (take, condition), run in runs.items():
        if take in takes and (first := runs.get((engine, condition))) is not None:
            before, after = (
                ours.drop_nulls("hypothesis").join(theirs.drop_nulls("hypothesis"), "clip_id", "semi").sort("clip_id")
                for ours, theirs in ((first, run), (run, first))
            )
            changed = int((before["hypothesis"] != after["hypothesis"]).sum())
            counts = {"take": take, "condition": condition, "answers": len(after), "changed": changed}
            scored = after.with_columns(baseline_errors=before["errors"]).drop_nulls(["errors", "baseline_errors"])
            yield counts | (paired_change(scored, statistics) if changed else {})


def _sentence(engine: str, changes: list[Row], condition: str, statistics: Statistics) -> str | None:
    """Describe the largest change under the main condition, or else a clear one under another."""
    scored = [each for each in changes if "delta" in each]
    main = [e for e in scored if e["condition"] == condition and percent(e["wer"]) != percent(e["baseline_wer"])]
    clear = [e for e in scored if abs(e["delta"]) >= statistics.clear_change and e["p_value"] * len(changes) <= ALPHA]
    if main or clear:
        most = max([*main, *clear], key=lambda each: (each["condition"] == condition, abs(each["delta"])))
        where = "" if most["condition"] == condition else f" under {most['condition']}"
        return (
            f"A later take disagrees{where}: {engine} has a WER of {percent(most['baseline_wer'])}%, and "
            f"{most['take']} has {percent(most['wer'])}%, a change of {with_interval(most, 'delta', signed=True)} "
            f"points ({qualified(most['verdict'], most['unit'])}). Only the first take is ranked."
        )
    for each in sorted(changes, key=lambda each: -each["changed"]):
        if each["condition"] == condition and each["changed"] and "delta" not in each:
            answers = counted(each["answers"], "answer")
            return f"A later take disagrees: {each['take']} differs from {engine} in {each['changed']} of {answers}."
    return None
