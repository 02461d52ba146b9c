"""Whether comparisons, rankings, intervals and `earmark power` keep their promises, on simulated engines.

python benchmarks/significance.py [TRIALS]

A clip has 5 to 40 words. Its speaker has a difficulty (log-normal, sigma 0.5), and each engine a liking for them
(log-normal, sigma 0.25). Errors are Poisson. Every factor has a mean of one, so the true gap is that of the base rates.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

from earmark import methodologies
from earmark.analysis import power
from earmark.analysis.comparison import Statistics, paired
from earmark.analysis.intervals import wer_interval
from earmark.analysis.ranking import ranking
from earmark.results.result import Result
from earmark.schemas import MATERIAL
from earmark.scoring.table import score_table
from earmark.views.findings import findings

DESIGNS = [(24, 24), (100, 20), (488, 40), (120, 6), (500, 10)]
WER, GAP = 0.10, 0.02
LIBRISPEECH = Path(__file__).resolve().parents[2] / "shared/data/text/librispeech-clean-raw"


def factor(rng, sigma, count):
    return rng.lognormal(-(sigma**2) / 2, sigma, count)


def study(rng, clips, speakers, gap):
    """The candidate's extra errors, the words and the speaker of each clip."""
    speaker, words = np.arange(clips) % speakers, rng.integers(5, 41, clips)
    difficulty = factor(rng, 0.5, speakers)
    errors = [
        rng.poisson(words * (wer * difficulty * factor(rng, 0.25, speakers))[speaker]) for wer in (WER, WER + gap)
    ]
    return errors[1] - errors[0], words, [f"speaker {each}" for each in speaker]


def significant(rng, clips, speakers, gap, interval="sign-flip"):
    return paired(*study(rng, clips, speakers, gap), Statistics(interval=interval)).p_value <= 0.05


def covered(rng, clips, speakers):
    change = paired(*study(rng, clips, speakers, GAP), Statistics())
    return change.low <= GAP <= change.high


def sized(rng, clips, speakers):
    """A pilot, then a study of the size that it asks for."""
    size = power.size(*study(rng, clips, speakers, GAP), GAP)
    return size.units, significant(rng, size.clips, size.units, GAP)


def best_is_left_out(rng, clips, speakers):
    """27 engines whose true WERs are spread over one point. Whether the first tie group lacks the best."""
    speaker, words = np.arange(clips) % speakers, rng.integers(5, 41, clips)
    difficulty = factor(rng, 0.5, speakers)
    place = {"corpus": "c", "condition": "clean"}
    runs = pl.concat(
        pl.DataFrame(
            place
            | {
                "engine": f"engine {at}",
                "clip_id": np.arange(clips),
                "speaker": speaker.astype(str),
                "ref_words": words,
            }
            | {
                "errors": rng.poisson(words * (wer * difficulty * factor(rng, 0.25, speakers))[speaker]),
                "in_base": True,
            }
        )
        for at, wer in enumerate(np.linspace(WER, WER + 0.01, 27))
    )
    summary = runs.group_by(*place, "engine").agg(wer=pl.sum("errors") / pl.sum("ref_words"))
    return ranking(summary, runs, Statistics()).filter(engine="engine 0")["tie_group"][0] > 1


def names_a_condition(rng, clips, speakers, engines):
    """Whether the finding names one of eight conditions of no effect, and whether any row has a false verdict."""
    speaker, words = np.arange(clips) % speakers, rng.integers(5, 41, clips)
    difficulty, rows = factor(rng, 0.5, speakers), []
    for engine in range(engines):
        for condition in ["clean", *(f"noise-{at}" for at in range(8))]:
            errors = rng.poisson(words * (WER * difficulty * factor(rng, 0.25, speakers))[speaker])
            rows += [
                {"engine": f"engine {engine}", "condition": condition, "corpus": "c", "language": "en"}
                | {"clip_id": str(at), "speaker": str(speaker[at]), "reference": "a " * words[at]}
                | {"hypothesis": "b " * errors[at] + "a " * (words[at] - errors[at])}
                for at in range(clips)
            ]
    summary, scored = score_table(pl.DataFrame(rows, schema=MATERIAL), "exact", Statistics())
    (found,) = findings(Result.of_clips(scored, summary))
    return "noise-" in " ".join([*found.choice, *found.breaks]), summary["may_be_chance"].count() > 0


def own_interval_covers(rng, clips, speakers, sigma):
    speaker, words = np.arange(clips) % speakers, rng.integers(5, 41, clips)
    errors = rng.poisson(words * WER * factor(rng, sigma, speakers)[speaker])
    low, high, _, _ = wer_interval(errors, words, list(map(str, speaker)), "sign-flip")
    return low <= WER <= high


def librispeech_speakers(engine):
    """The errors and the words of each speaker under v2, as two columns."""
    references = dict(line.split("\t") for line in (LIBRISPEECH / "references.tsv").read_text("utf-8").splitlines())
    heard = json.loads(gzip.decompress((LIBRISPEECH / f"transcripts/librispeech-{engine}.json.gz").read_bytes()))
    scorer, sums = methodologies.load("v2", "en"), {}
    for clip in sorted(heard):
        speaker = clip.split("-")[0]
        sums[speaker] = sums.get(speaker, 0) + np.array(scorer.count(references[clip], heard[clip])[:2])
    return np.array(list(sums.values()))


def drawn_interval_covers(rng, sums, speakers):
    """Whether the interval of speakers who are drawn with replacement covers the WER of all of them."""
    errors, words = sums[rng.integers(len(sums), size=speakers)].T
    low, high, _, _ = wer_interval(errors, words, list(map(str, range(speakers))), "sign-flip")
    return low <= sums[:, 0].sum() / sums[:, 1].sum() <= high


def few_clips_hold_most_errors(trials):
    sums = librispeech_speakers("parakeet-tdt-0.6b-v3")
    print("\n| Speakers drawn | Coverage |\n|---|---|")
    for speakers in (12, 20, 40):
        rng = np.random.default_rng([2, speakers])
        print(f"| {speakers} | {np.mean([drawn_interval_covers(rng, sums, speakers) for _ in range(trials)]):.1%} |")


def many_comparisons(trials):
    def share(trial, count, *design):
        rng = np.random.default_rng([1, *(int(10 * each) for each in design)])
        return np.mean([trial(rng, *design) for _ in range(count)], axis=0)

    def show(claim, design, figure):
        print(f"| {claim} | {design[0]} / {design[1]} | {figure} |", flush=True)

    print("\n| Event | Clips / speakers | Share of studies |\n|---|---|---|")
    for design in [(120, 12), (488, 40)]:
        claim = "The true best of 27 engines within one point is outside the first tie group"
        show(claim, design, f"{share(best_is_left_out, trials // 4, *design):.1%}")
    for *design, engines in [(24, 24, 1), (48, 12, 2)]:
        named, false = share(names_a_condition, trials // 4, *design, engines)
        claim = f"The finding names one of eight conditions of no effect (engines: {engines})"
        show(claim, design, f"{named:.1%} (some row has a verdict in {false:.0%})")
    for *design, sigma in [(120, 12, 1), (480, 12, 1), (120, 12, 0.5), (488, 40, 1)]:
        claim = f"One run's interval covers its true WER, with speakers at σ = {sigma:g}"
        show(claim, design, f"{share(own_interval_covers, trials, *design, sigma):.1%}")


def main(trials=2000):
    print("| Clips / speakers | False significant | Coverage | Power | Speakers asked for | False, clip bootstrap |")
    print("|---|---|---|---|---|---|")
    for design in DESIGNS:
        rng = np.random.default_rng([0, *design])
        false = np.mean([significant(rng, *design, 0) for _ in range(trials)])
        coverage = np.mean([covered(rng, *design) for _ in range(trials)])
        sizes, found = zip(*(sized(rng, *design) for _ in range(trials // 4)), strict=True)
        bootstrap = np.mean([significant(rng, *design, 0, "clip-bootstrap") for _ in range(trials // 20)])
        figures = f"{false:.1%} | {coverage:.1%} | {np.mean(found):.2f} | {np.median(sizes):.0f} | {bootstrap:.0%}"
        print(f"| {design[0]} / {design[1]} | {figures} |", flush=True)
    many_comparisons(trials)
    few_clips_hold_most_errors(trials)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
