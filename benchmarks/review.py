"""Print the figures of docs/review.md. The published reference stands in for the reviewer.

Each window is reviewed once by its disputes and once in full, through Earmark's own drafts and questions. Studies then
draw those windows with replacement, in five rounds, and are held against the full transcripts of all of them.
"""

import gzip
import json
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from detectors import TEXT, earnings

from earmark import methodologies
from earmark.analysis import review
from earmark.analysis.comparison import Statistics, paired
from earmark.analysis.intervals import wer_interval
from earmark.analysis.ranking import ranking
from earmark.review import words
from earmark.review.clips import Clip
from earmark.review.places import Aligned
from earmark.review.progress import CHECK_EVERY, CONTEXT_WORDS, FIRST_CHECK, ROUND_WINDOWS, Asked
from earmark.review.records import Answer, Question, Records
from earmark.store.forgotten import Source

V3_1 = methodologies.resolve("v3.1")
SETS, STUDIES, ROUNDS, MOST_WINDOWS = 5, 20, 5, 400
FAMILY = "whisper"


class Recording(NamedTuple):
    name: str
    speaker: str | None
    truth: str
    texts: dict[str, str]


def librispeech() -> list[Recording]:
    folder = TEXT / "librispeech-clean-raw"
    truths = dict(line.split("\t") for line in (folder / "references.tsv").read_text("utf-8").splitlines())
    systems = {p.name[12:-8]: json.loads(gzip.decompress(p.read_bytes())) for p in folder.glob("transcripts/*.json.gz")}
    whole = {name: texts for name, texts in systems.items() if len(texts) == len(truths)}
    return [Recording(i, i.split("-")[0], text, {n: t[i] for n, t in whole.items()}) for i, text in truths.items()]


def fleurs(lang: str) -> list[Recording]:
    found: dict[str, Recording] = {}
    for row in map(json.loads, gzip.decompress((TEXT / f"fleurs-languages/{lang}.jsonl.gz").read_bytes()).splitlines()):
        clip = found.setdefault(row["id"], Recording(row["id"], None, row["reference"], {}))
        clip.texts[row["system"]] = row["hypothesis"] or ""
    return list(found.values())


def calls() -> list[Recording]:
    systems = earnings(TEXT / "earnings21-eval10")
    truths = [truth for truth, _ in next(iter(systems.values()))]
    return [
        Recording(f"call-{at}", None, truth, {name: pairs[at][1] for name, pairs in systems.items()})
        for at, truth in enumerate(truths)
    ]


class Reviewer:
    """Answers from the true text, and gives a wrong answer to this share of the questions."""

    def __init__(self, clip: Clip, truth: str, slips: float, rng: random.Random) -> None:
        self._clip, self._slips, self._rng = clip, slips, rng
        self.truth = Aligned(clip.draft.words, words.read(truth, clip.language, words.OF_REFERENCE).words)

    def answer(self, question: Question) -> str:
        asked, scorer = Asked(self._clip, question), self._clip.scorer
        (start, end), draft = asked.span, self._clip.draft.words
        if question.full:
            return self.window(question.window) if self._rng.random() >= self._slips else question.choices[0]
        said = self.truth.reading((start, end))
        around = words.joined(self.truth.reading((max(start - 3, 0), min(end + 3, len(draft)))))
        before, after = asked.around(3)
        # A word at the edge of the place may belong to the context.
        typed = map(words.joined, (said, said[1:], said[:-1]))
        best = min(
            [*question.choices, *typed], key=lambda text: scorer.count(around, f"{before} {text} {after}").errors
        )
        wrong = [choice for choice in question.choices if choice != best]
        return self._rng.choice(wrong) if wrong and self._rng.random() < self._slips else best

    def window(self, number: int) -> str:
        cuts = self._clip.draft.cuts
        first = self.truth.after[cuts[number]] if number else 0
        return words.joined(self.truth.words[first : self.truth.after[cuts[number + 1]]])


def reviewed(recording: Recording, engines: list[str], lang: str, slips: float, share: float) -> Iterator[dict]:
    """Yield a row for each engine in that share of the windows, with its errors under each kind of reference."""
    rng, texts = random.Random(recording.name), {name: recording.texts[name] for name in engines}

    def clip_with(records: Records) -> Clip:
        return Clip(Source("", recording.name, None, recording.name), lang, None, texts, records, V3_1)

    clip = clip_with(Records([], []))
    numbers = rng.sample(range(clip.window_count), max(1, round(share * clip.window_count)))
    reviewer, count = Reviewer(clip, recording.truth, slips, rng), clip.scorer.count
    questions = {number: clip.window(number).questions() for number in numbers}
    asked = [each for own in questions.values() for each in own], [clip.window(each).full_check() for each in numbers]
    settled, checked = (
        clip_with(Records([clip.draft], [(each, Answer(each.id, reviewer.answer(each), "", "")) for each in own]))
        for own in asked
    )
    for number in numbers:
        assert not settled.window(number).unjudged
        truth = recording.truth if clip.window_count == 1 else reviewer.window(number)
        references = {"true": truth, "settled": settled.window(number).reference(engines)}
        references["full"] = checked.window(number).reference(engines)
        length = len(clip.window(number).words)
        heard = {at for each in questions[number] for at in range(each.start - CONTEXT_WORDS, each.end + CONTEXT_WORDS)}
        row = {"window": f"{recording.name} {number}", "clip": recording.name, "speaker": recording.speaker}
        row |= {"long": clip.window_count > 1, "questions": len(questions[number]), "length": length}
        row["heard"] = len(heard & set(range(length)))
        row["shared_errors"] = count(references["full"], checked.window(number).without_the_check(engines)).errors
        for engine, text in texts.items():
            counts = {kind: count(reference, clip.cut(text, [number])) for kind, reference in references.items()}
            yield (
                row
                | {"engine": engine}
                | {f"{kind}_errors": each.errors for kind, each in counts.items()}
                | {f"{kind}_words": each.ref_words for kind, each in counts.items()}
            )


def look(drawn: pl.DataFrame, looks: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the ranking and the clips after that many rounds. The windows of one call are one clip, as in a study."""
    full = pl.when(pl.col("position") % CHECK_EVERY == FIRST_CHECK)
    clips = (
        drawn.filter(pl.col("position") < looks * ROUND_WINDOWS)
        .group_by("engine", "speaker", clip_id=pl.when("long").then("clip").otherwise(pl.col("position").cast(str)))
        .agg(
            pl.sum("true_errors", "true_words"),
            errors=full.then("full_errors").otherwise("settled_errors").sum(),
            ref_words=full.then("full_words").otherwise("settled_words").sum(),
            checked_words=full.then("full_words").sum(),
            shared_errors=full.then("shared_errors").sum(),
        )
        .with_columns(corpus=pl.lit(""), condition=pl.lit(""), in_base=True, untranscribed=pl.lit(None, pl.Boolean))
        .with_columns(review_alpha=review.alpha(looks, complete=False))
    )
    clips = clips.with_columns(pl.lit(0).alias(name) for name in review.CLIPS if name not in clips.columns)
    rows = []
    for run in clips.partition_by("engine"):
        errors, total = run["errors"].to_numpy(), run["ref_words"].to_numpy()
        low, high, _, _ = wer_interval(errors, total, run["speaker"].to_list(), "sign-flip")
        wers = dict.fromkeys(["wer", "wer_own", "wer_failures_as_deletions"], errors.sum() / total.sum())
        wers |= {"clips": len(run), "ref_words": total.sum(), "wer_low": low, "wer_high": high}
        rows.append(
            run.select("engine", "condition", "corpus", same=pl.sum("true_errors") / pl.sum("true_words")).row(
                0, named=True
            )
            | review.figures(run, wers, "sign-flip")
        )
    return ranking(pl.DataFrame(rows), clips, Statistics()), clips


def studies(windows: pl.DataFrame, rng: np.random.Generator, found: dict[str, list]) -> None:
    wer = pl.sum("true_errors") / pl.sum("true_words")
    truth = dict(windows.group_by("engine").agg(wer).rows())
    best, second = sorted(truth, key=truth.__getitem__)[:2]
    names = windows["window"].unique().sort()
    for _ in range(STUDIES):
        order = pl.DataFrame({"window": rng.choice(names, ROUNDS * ROUND_WINDOWS)}).with_row_index("position")
        drawn = order.with_columns(swapped=rng.random(len(order)) < 0.5).join(windows, "window")
        # The two best engines trade texts at random, so that they are equal and any win is false.
        traded = pl.when("swapped").then(pl.col("engine").replace({best: second, second: best})).otherwise("engine")
        level = drawn.filter(pl.col("engine").is_in([best, second])).with_columns(engine=traded)
        winners, level_winners = set(), set()
        for looks in range(1, ROUNDS + 1):
            ranked, clips = look(drawn, looks)
            for tied, into in (ranked, winners), (look(level, looks)[0], level_winners):
                into.update(first if len(first := tied.filter(tie_group=1)["engine"]) == 1 else [])
            runs = ranked.rows(named=True)
            for run in runs:
                found["wer covered"].append(run["wer_low"] <= truth[run["engine"]] <= run["wer_high"])
                if run["behind"] is not None:
                    gap = truth[run["engine"]] - truth[runs[0]["engine"]]
                    found["gap to the leader covered"].append(
                        (run["behind_low"] or 0) - 1e-9 <= gap <= (run["behind_high"] or 0) + 1e-9
                    )
            one, other = (clips.filter(engine=name).sort("clip_id") for name in rng.choice(sorted(truth), 2, False))
            extra = (other["errors"] - one["errors"]).to_numpy()
            change = paired(extra, one["ref_words"].to_numpy(), one["speaker"].to_list(), Statistics())
            found["gap covered"].append(
                change.low <= truth[other["engine"][0]] - truth[one["engine"][0]] <= change.high
            )
            if looks == 2:
                found["gap error"] += [
                    abs(a["wer"] - b["wer"] - a["same"] + b["same"]) for a, b in combinations(runs, 2)
                ]
        found["false win"].append(any(truth[name] > truth[best] for name in winners))
        found["true win"].append(best in winners)
        found["win between equals"].append(bool(level_winners))


def measured(recordings: list[Recording], lang: str, size: int, slips: float, family: str = "") -> str:
    found: dict[str, list] = defaultdict(list)
    offered = sorted(name for name in recordings[0].texts if family in name)
    for seed in range(SETS):
        rng = random.Random(seed)
        engines, chosen = rng.sample(offered, size), rng.sample(recordings, min(len(recordings), MOST_WINDOWS))
        share = min(1, MOST_WINDOWS / sum(max(1, words.count(each.truth) // 50) for each in chosen))
        windows = pl.DataFrame([row for each in chosen for row in reviewed(each, engines, lang, slips, share)])
        studies(windows, np.random.default_rng(seed), found)
        found["heard"].append(
            1 / CHECK_EVERY + (1 - 1 / CHECK_EVERY) * windows["heard"].sum() / windows["length"].sum()
        )
        found["questions"].append(windows["questions"].mean())
    errors = 100 * np.array(found.pop("gap error"))
    return (
        f"gap error after 120 windows {errors.mean():.2f} points, {np.mean(errors <= 0.2):.0%} within 0.2, "
        f"{np.mean(found.pop('questions')):.1f} questions a window, "
    ) + ", ".join(f"{name} {np.mean(values):.1%}" for name, values in found.items())


def main(wanted: list[str]) -> None:
    corpora = {"librispeech": (librispeech, "en"), "earnings": (calls, "en")}
    corpora |= {f"fleurs-{lang}": (lambda lang=lang: fleurs(lang), lang) for lang in ("es", "fr")}
    for name, (read, lang) in corpora.items():
        if name in (wanted or [name]):
            recordings = read()
            settings = [(3, 0, ""), (5, 0, ""), (5, 0.1, "")] + [(5, 0, FAMILY)] * (name == "librispeech")
            for size, slips, family in settings:
                figures = measured(recordings, lang, size, slips, family)
                print(f"{name}, {size} {family or 'mixed'} engines, reviewer errs {slips:.0%}: {figures}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
