"""Pairing the runs of two sides on the clips that both answered, or saying why they do not compare."""

import math
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Literal

import polars as pl

from earmark.analysis import power, slices
from earmark.analysis.comparison import TOO_FEW, Comparison, Statistics, paired
from earmark.analysis.intervals import ALPHA, Integers, holm, unseen
from earmark.errors import BadInput, EarmarkError, unknown
from earmark.results.opening import CURRENT
from earmark.results.result import Result
from earmark.schemas import RUN, Row, joined

Gate = Literal["no worse", "regression", "too little data to tell"]
Side = tuple[str, Result]  # the name that the user wrote, and its result
MOST_NAMED = 4


@dataclass(frozen=True)
class Pair:
    """Two runs, with a row for each clip that both were given, in the same order."""

    baseline: pl.DataFrame
    candidate: pl.DataFrame
    unshared: int  # clips that only one of them was given
    lacking: int  # clips that only the baseline was given
    sources: tuple[str, str] = ("", "")  # where each came from, in words

    @cached_property
    def base(self) -> pl.DataFrame:
        """The candidate's rows for the clips that both answered, with the baseline's counts beside them."""
        return self._beside.drop_nulls(["errors", "baseline_errors"])

    @cached_property
    def _beside(self) -> pl.DataFrame:
        before = self.baseline.select(pl.col("errors", "speaker").name.prefix("baseline_"))
        known = "speaker" if self.candidate["speaker"].is_not_null().any() else "baseline_speaker"
        return self.candidate.hstack(before).with_columns(speaker=known)

    def figures(self, statistics: Statistics) -> Row:
        sides = {
            "baseline": _described(self.baseline) | {"source": self.sources[0]},
            "candidate": _described(self.candidate) | {"source": self.sources[1]},
        }
        unanswered = len(self.candidate) - len(self.base)
        found = {"signature": joined(self.base["signature"]), "unshared": self.unshared, "unanswered": unanswered}
        found |= {"interval": statistics.interval, "delta_left_out": unanswered + self.unshared}
        return sides | found | paired_change(self.base, statistics)

    def sliced(self, wanted: Sequence[str], statistics: Statistics) -> list[Row]:
        parts = slices.parts(self.base, wanted)
        return corrected([{"by": by, "value": value} | paired_change(part, statistics) for by, value, part in parts])

    def gate(self, margin: float, statistics: Statistics) -> Row:
        """Decide whether the candidate is within the margin.

        A failed clip counts as wholly deleted, but only where that counts against the candidate. Otherwise it could
        pass by failing on hard clips, or by writing nonsense where the baseline failed.
        """
        worse_than_none = pl.col("errors") > pl.col("ref_words")
        clips = self._beside.filter(pl.col("baseline_errors").is_not_null() | worse_than_none)
        lost = clips["errors"].null_count()
        counted = clips.with_columns(
            pl.coalesce("errors", pl.max_horizontal("ref_words", "baseline_errors")),
            pl.coalesce("baseline_errors", "ref_words"),
        )
        change = paired(*_counts(counted), statistics)
        unchanged = self.same("attempt") and self.baseline["hypothesis"].equals(self.candidate["hypothesis"])
        outcome: Gate = "too little data to tell"
        # A few words cannot show that a change is under the margin, however well they agree.
        enough = unseen(int(clips["ref_words"].sum())) <= margin or change.high < 0
        if change.low > margin:
            outcome = "regression"
        elif not self.lacking and (unchanged or (enough and change.high <= margin)):
            outcome = "no worse"
        counts = {"failures_as_deletions": lost, "lacking": self.lacking}
        return {"outcome": outcome, "margin": margin} | counts | self._new_answers() | _finite(change)

    def _new_answers(self) -> Row:
        """Count the candidate's new answers and changed texts. For imported texts, the first count is unknown."""
        answered = self.candidate["hypothesis"].is_not_null()
        before, after = self.baseline.filter(answered), self.candidate.filter(answered)
        known = before["attempt"].count() and not after["attempt"].has_nulls()
        return {
            "answers": len(after),
            "new_answers": after["attempt"].ne_missing(before["attempt"]).sum() if known else None,
            "changed_texts": after["hypothesis"].ne_missing(before["hypothesis"]).sum(),
        }

    def size(self, gap: float) -> Row:
        """Return the size of a study that can show this gap, and what both engines would cost on it, if known."""
        size = power.size(*_counts(self.base), gap)
        runs = [run.drop_nulls("hypothesis") for run in (self.baseline, self.candidate)]
        currencies = {currency for run in runs for currency in run["currency"]}
        priced = len(currencies) == 1 and not any(run["cost"].has_nulls() for run in runs)
        lengths = self.base["duration_s"]
        return asdict(size) | {
            "gap": gap,
            "audio_hours": None if lengths.has_nulls() else size.clips * float(lengths.sum()) / len(lengths) / 3600,
            "cost": size.clips * sum(float(run["cost"].sum()) / len(run) for run in runs) if priced else None,
            "currency": currencies.pop() if priced else None,
        }

    def same(self, column: str) -> bool:
        """Return whether every clip has a value in this column, and the same on both sides."""
        known = all(not run[column].has_nulls() for run in (self.baseline, self.candidate))
        return known and self.baseline[column].equals(self.candidate[column])


def pairs(
    baseline: Side, candidate: Side, corpus: str | None = None, remedy: str = ""
) -> tuple[Iterator[Pair], list[str], list[str]]:
    """Return the pairs, and the names of the runs that only the baseline, and only the candidate, has.

    Each pair is read and checked when it is reached, so that only one is in memory at a time.
    `remedy` replaces the general advice for sides that have no run in common.
    """
    for _, result in (baseline, candidate):
        # Leaving such an engine out could pair its old run with another engine's.
        late = {engine for state in result.study.get("review", {}).values() for engine in state["waiting"]}
        if waiting := sorted(late.intersection(result.rows(["engine"])["engine"].unique())):
            raise BadInput(f"{waiting[0]} came after the review. Settle its disputes with `earmark review`.")
        result.check_scored()
    tables = [result.scored(RUN).select(RUN).unique(maintain_order=True) for _, result in (baseline, candidate)]
    if corpus and corpus not in (known := {name for runs in tables for name in runs["corpus"]}):
        raise BadInput(unknown("corpus", corpus, known))
    tables = [_of_corpus(name, runs, corpus) for (name, _), runs in zip((baseline, candidate), tables, strict=True)]
    # Runs are paired by engine, condition and corpus. If each side has one engine, their names may differ.
    keys = [part for part in RUN if any(table[part].n_unique() > 1 for table in tables)]
    before, after = (table.partition_by(keys, as_dict=True) if keys else {(): table} for table in tables)
    if not (shared := [key for key in before if key in after]):
        has = [f"{name} has {_named(runs)}" for (name, _), runs in ((baseline, before), (candidate, after))]
        remedy = remedy or "Name one run on each side, as ENGINE/CONDITION@SOURCE, and choose with --corpus."
        raise BadInput(
            f"{baseline[0]} and {candidate[0]} have no {' and '.join(keys)} in common: {'; '.join(has)}.\n{remedy}"
        )
    only = [
        [label(ours[key]) for key in ours if key not in theirs] for ours, theirs in ((before, after), (after, before))
    ]
    found = (_pair(_clips(baseline, before[k]), _clips(candidate, after[k]), baseline, candidate) for k in shared)
    return found, only[0], only[1]


def corrected(rows: list[Row]) -> list[Row]:
    """Add `p_holm` to each row, and mark the verdicts that do not survive it."""
    tested = [None if row.get("verdict") == TOO_FEW else row.get("p_value") for row in rows]
    return [
        row | {"p_holm": p_holm, "may_be_chance": p_holm and row["p_value"] <= ALPHA < p_holm}
        for row, p_holm in zip(rows, holm(tested), strict=True)
    ]


def undecided(gates: list[Row], dropped: list[str], power_command: str) -> str | None:
    """Raise for a regression. Otherwise return why the gate cannot tell, or None if it passes."""
    open_gates = [gate for gate in gates if gate["outcome"] != "no worse"]
    if failed := sum(gate["outcome"] == "regression" for gate in gates):
        raise EarmarkError(f"A regression beyond the margin, in {failed} of {len(gates)} runs.")
    if dropped:
        return f"the candidate lacks {dropped[0]}"
    if lost := sum(gate["failures_as_deletions"] + gate["lacking"] for gate in open_gates):
        return f"the candidate lacks {lost} of the baseline's answers. Get those first"
    return f"`{power_command}` says how much it takes" if open_gates else None


def label(run: pl.DataFrame) -> str:
    return "{}/{} on {}".format(*run.select(RUN).row(0))


def _named(runs: Collection[tuple[Any, ...]]) -> str:
    names = ", ".join("/".join(run) for run in islice(runs, MOST_NAMED))
    return f"{names} and {len(runs) - MOST_NAMED} more" if len(runs) > MOST_NAMED else names


def _of_corpus(name: str, runs: pl.DataFrame, corpus: str | None) -> pl.DataFrame:
    if corpus and runs["corpus"].n_unique() > 1 and corpus not in runs["corpus"]:
        raise BadInput(f"{name} has no corpus '{corpus}'. Choose from: {', '.join(runs['corpus'].unique())}.")
    return runs.filter(corpus=corpus) if corpus and corpus in runs["corpus"] else runs


def _clips(side: Side, run: pl.DataFrame) -> pl.DataFrame:
    return side[1].scored(None, **run.row(0, named=True))


def _pair(before: pl.DataFrame, after: pl.DataFrame, baseline: Side, candidate: Side) -> Pair:
    shared = before.select("clip_id").join(after.select("clip_id"), on="clip_id").sort("clip_id")
    first, second = (shared.join(run, on="clip_id", maintain_order="left") for run in (before, after))
    sources = _source(baseline), _source(candidate)
    pair = Pair(first, second, len(before) + len(after) - 2 * len(shared), len(before) - len(shared), sources)
    engines = [side[1].study["engines"].get(run["engine"][0]) for side, run in ((baseline, before), (candidate, after))]
    # One engine under two conditions shows their effect. Two engines on different audio do not compare.
    one_engine = engines[0] == engines[1] and before["engine"][0] == after["engine"][0]
    of_a_condition = one_engine and before["condition"][0] != after["condition"][0]
    if reason := next(_objections(before, after, pair, of_a_condition, _rescoring(baseline)), None):
        names = f"{label(before)} ({baseline[0]}) and {label(after)} ({candidate[0]})"
        raise BadInput(f"{names} do not compare: {reason}")
    return pair


def _source(side: Side) -> str:
    (kind, _, identifier), written = side[1].label.partition("-"), side[1].written or side[0]
    if kind == "revision":
        return f"revision {identifier}" if written.startswith(identifier[:4]) else f"{written} at {identifier}"
    return {CURRENT: "the last run", "run": f"MLflow run {identifier}"}.get(kind, written)


def _rescoring(side: Side) -> str:
    """Return the start of the command that scores this side again."""
    kind, written = side[1].label.partition("-")[0], shlex.quote(side[1].written or side[0])
    sources = {"revision": f" --revision {written}", "run": f" --run {written}", "file": f" {written}"}
    return f"earmark rescore{sources.get(kind, '')}"


def _objections(
    before: pl.DataFrame, after: pl.DataFrame, pair: Pair, of_a_condition: bool, rescore: str
) -> Iterator[str]:
    def differing(column: str) -> str | None:
        ids = pair.baseline["clip_id"].filter(pair.baseline[column] != pair.candidate[column])
        return f"{len(ids)} of {len(pair.baseline)} clips, such as '{ids[0]}'" if len(ids) else None

    sides = (pair.baseline, pair.candidate) if len(pair.baseline) else (before, after)
    if (first := joined(sides[0]["language"])) != (second := joined(sides[1]["language"])):
        yield f"they are in different languages, {first} and {second}."
    if clips := differing("language"):
        yield f"their languages differ in {clips}."
    if (first := joined(sides[0]["signature"])) != (second := joined(sides[1]["signature"])):
        yield (
            f"they were scored under different methodologies, {first} and {second}. "
            "Score one again with `earmark rescore --methodology M --output DIR`, and name that folder."
        )
    if pair.baseline.is_empty():
        yield "they are of different material, with no clip id in common."
    if clips := differing("reference"):
        yield (
            f"their references differ in {clips}. Give the baseline the candidate's references with "
            f"`{rescore} --ref FILE --output DIR`, and name that folder in its place."
        )
    if not of_a_condition and before["condition"][0] != after["condition"][0] and not pair.same("audio_sha256"):
        yield "they are different engines under different conditions. Keep one of the two the same."
    if clips := differing("source_sha256" if of_a_condition else "audio_sha256"):
        yield f"they are of different material: the audio differs in {clips}. Run both engines in one study."
    if not (pair.base["ref_words"].sum() and before["ref_words"].count()):  # null for a diarizer
        yield "no clip with words was answered by both."


def _counts(clips: pl.DataFrame) -> tuple[Integers, Integers, list[str | None]]:
    extra = clips["errors"] - clips["baseline_errors"]
    return extra.to_numpy(), clips["ref_words"].to_numpy(), clips["speaker"].to_list()


def _finite(change: Comparison) -> Row:
    named = {"delta_low" if k == "low" else "delta_high" if k == "high" else k: v for k, v in asdict(change).items()}
    return {name: None if value in (math.inf, -math.inf) else value for name, value in named.items()}


def paired_change(clips: pl.DataFrame, statistics: Statistics) -> Row:
    """Return both WERs and their difference, from `errors` and `baseline_errors`. With no words, only the sizes."""
    words = int(clips["ref_words"].sum())
    sizes = {"clips": len(clips), "speakers": clips["speaker"].drop_nulls().n_unique() or None, "ref_words": words}
    if not words:
        return sizes
    rates = {"baseline_wer": int(clips["baseline_errors"].sum()) / words, "wer": int(clips["errors"].sum()) / words}
    return sizes | rates | _finite(paired(*_counts(clips), statistics))


def _described(run: pl.DataFrame) -> Row:
    def known(column: str) -> str | None:
        return " | ".join(run[column].drop_nulls().unique().sort()) or None

    names: Row = run.select(RUN).row(0, named=True)
    coverage = run["hypothesis"].is_not_null().mean()
    errors, words = run.select(pl.coalesce("errors", "ref_words").sum(), pl.sum("ref_words")).row(0)
    failures = {"failed": run["hypothesis"].null_count(), "wer_failures_as_deletions": errors / words}
    names["reviewed"] = bool(run.get_column("review_alpha", default=pl.Series()).count())
    return names | {"mode": known("mode"), "machine": known("machine"), "coverage": coverage} | failures
