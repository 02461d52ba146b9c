"""Checking a bundle offline: files against checksums, counts against texts, and figures against counts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from earmark import methodologies
from earmark.analysis.base import NEEDED, Run, allowed_loss, common_base
from earmark.analysis.comparison import VERSION
from earmark.errors import LISTED_PROBLEMS, EarmarkError
from earmark.io.parquet import read_table
from earmark.methodologies import Definition
from earmark.publishing import card, checksums, recordings
from earmark.results import bundled
from earmark.results.result import Result
from earmark.schemas import ANSWERED, RUN
from earmark.scoring.clips import LATER, SCORED, WER, score_clips
from earmark.scoring.summary import OUTLINE
from earmark.scoring.table import summarize

FILES = {"study.json", "summary.parquet", "clips.parquet", recordings.INDEX, card.CARD}
KEYS = [*RUN, "clip_id"]
# Sums of floats differ in their last bits with their order and the machine.
TOLERANCE = 1e-9

Scored = dict[tuple[int, int], list[pl.DataFrame]]  # the pairs scored so far, by version of the detectors and entities


def verify(folder: Path) -> list[str]:
    """Return lines that say what was and was not checked. Raise an error that lists the faults, if there are any."""
    _fail(checksums.faults(folder))
    names = {name for name in checksums.files_in(folder) if not name.startswith("audio/")}
    _fail([f"{name} is {'missing' if name in FILES else 'no part of a bundle'}." for name in sorted(names ^ FILES)])
    try:
        bundle = Result.read(folder)
        study, version = bundle.study, bundle.version
        if any(column.has_nulls() for column in bundle.rows(RUN)):
            _fail(["clips.parquet has a row with no engine, condition or corpus."])
        stated = read_table(folder / "summary.parquet")
        definition = Definition.restored(study["methodology"])
        if not study["bundle"]["aliases_withheld"]:
            _fail(list(_signatures(bundle.scored(["language", "signature"]), definition)))
        if version > VERSION:
            _fail([f"summary.parquet has statistics of version {version}. Upgrade Earmark."])
        # A bundle is checked by the rules that it was published under.
        summary = summarized(bundle, version)
        faults = [
            *_counts(bundle, definition),
            *_bases(bundle, version),
            *recordings.faults(folder, bundle.scored([*recordings.CLIP, "audio_sha256", "duration_s"])),
            *differences("summary.parquet", stated, summary, RUN),
        ]
        if f"\n{card.figures(study, stated)}\n## " not in (folder / card.CARD).read_text(encoding="utf-8"):
            faults.append(f"{card.CARD} does not show the figures of summary.parquet.")
        _fail(faults)
        return list(_what_was_checked(folder, bundle, summary))
    except (LookupError, TypeError, AttributeError, UnicodeError, pl.exceptions.PolarsError) as error:
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise EarmarkError(f"{folder} does not hold the tables of a bundle ({reason}). Get a new copy.") from None


def summarized(bundle: Result, version: int) -> pl.DataFrame:
    """Compute the summary from the clips, with one batch in memory at a time."""
    with TemporaryDirectory() as scratch:
        return summarize(bundle.batches(), bundle.statistics.at_version(version), Path(scratch, "clips.parquet"))[0]


def differences(file: str, stated: pl.DataFrame, found: pl.DataFrame, keys: Sequence[str]) -> Iterator[str]:
    """Describe the first row that differs in each of the stated columns."""
    if not stated.select(keys).equals(found.select(keys)):
        yield f"{file} has other rows than the clips give."
        return
    for name in stated.columns:
        ours, theirs = stated[name], found[name]
        same = ours.eq_missing(theirs)
        if theirs.dtype == pl.Float64:
            same |= ((ours - theirs).abs() <= TOLERANCE * theirs.abs().clip(1e-3)).fill_null(False)
        if len(wrong := (~same).arg_true()):
            at = wrong[0]
            row = ", ".join(stated.select(keys).row(at))
            more = f" (and {len(wrong) - 1} more rows)" if len(wrong) > 1 else ""
            yield f"{file}: {name} of {row} is {ours[at]}, but comes out as {theirs[at]}{more}."


def _fail(faults: list[str]) -> None:
    if faults:
        rest = [f"… and {len(faults) - LISTED_PROBLEMS} more."] if len(faults) > LISTED_PROBLEMS else []
        raise EarmarkError("\n".join(["The bundle fails verification.", *faults[:LISTED_PROBLEMS], *rest]))


def _signatures(clips: pl.DataFrame, definition: Definition) -> Iterator[str]:
    if definition.base not in methodologies.RULES:
        yield f"study.json: this installation lacks the methodology {definition.base}. Upgrade Earmark."
        return
    for language, stated in clips.select("language", "signature").unique(maintain_order=True).rows():
        if stated != (ours := methodologies.load(definition, language).signature):
            yield (
                f"clips.parquet was scored under {stated}, and this installation makes {ours} of study.json. "
                "Install the release of Earmark that the card names."
            )


def _counts(bundle: Result, definition: Definition) -> Iterator[str]:
    with_texts = [name for name, corpus in bundle.study["corpora"].items() if corpus["texts"]]
    faulty = {
        "clips.parquet has a clip twice in one run.": pl.struct(KEYS).is_duplicated(),
        "clips.parquet and study.json disagree on which corpora have texts.": pl.col("corpus").is_in(with_texts)
        == bundled.WITHHELD,
        "clips.parquet has an answered clip with no score.": (pl.col("status") == ANSWERED)
        & pl.col("hypothesis").is_null(),
    }
    faults, versions = [], None
    earlier: Scored = defaultdict(list)
    for clips in bundle.batches():
        faults += [fault for fault, rows in faulty.items() if clips.select(rows.any()).item()]
        faults += _recounted(clips, bundle, definition, earlier)
        found = clips.select("corpus", "condition", "clip_id", "reference", "speaker")
        versions = (found if versions is None else pl.concat([versions, found])).unique()
    if versions is not None and versions.drop("reference", "speaker").is_duplicated().any():
        yield "clips.parquet gives engines different references or speakers for one clip."
    yield from dict.fromkeys(faults)


def _recounted(clips: pl.DataFrame, bundle: Result, definition: Definition, earlier: Scored) -> Iterator[str]:
    stated = [name for name in SCORED if name in bundle.table.columns or name not in LATER]
    for texts in clips.filter(~bundled.WITHHELD).partition_by("detectors", "entities"):
        recounted = score_clips(
            texts,
            definition,
            tuple(bundle.study["terms"]),
            earlier[texts["detectors"][0], texts["entities"][0]],
            choices=texts["detectors"][0] > 1,  # only clips that were scored in format 1 have version 1
            detectors_version=texts["detectors"][0],
            entities_version=texts["entities"][0],
        )
        yield from differences("clips.parquet", texts.select(*KEYS, *stated), recounted, KEYS)
    bare = clips.filter(bundled.WITHHELD)
    summed = bare.with_columns(WER, errors=pl.col("substitutions") + pl.col("deletions") + pl.col("insertions"))
    yield from differences("clips.parquet", bare.select(*KEYS, "errors", "wer"), summed, KEYS)


def _bases(bundle: Result, version: int) -> Iterator[str]:
    parts = bundle.scored_parts([*KEYS, "in_base", "hypothesis", *NEEDED])
    clips = pl.concat(part.select("corpus", *OUTLINE) for part in parts)
    for (corpus,), rows in clips.partition_by("corpus", as_dict=True).items():
        runs = rows.partition_by("engine", "condition", as_dict=True)
        answered: dict[Run, set[str]] = {}
        marked: dict[Run, set[str]] = {}
        for (engine, condition), run in runs.items():
            answered[engine, condition] = set(run.drop_nulls("hypothesis")["clip_id"])
            if ids := set(run.filter("in_base")["clip_id"]):
                marked[engine, condition] = ids
        base, apart = common_base(rows) if version > 1 else _first_base(answered, marked.keys())
        if marked != dict.fromkeys(answered.keys() - apart, base):
            yield f"clips.parquet: in_base does not mark the common base of {corpus}."


def _first_base(answered: dict[Run, set[str]], compared: Collection[Run]) -> tuple[set[str], set[Run]]:
    """Return the common base and the runs set apart, by version 1 of the statistics, which used only the base's size.

    That version broke ties by the original clip ids, which a bundle lacks, so ties go to the runs in `compared`.
    """
    runs = sorted(answered, key=lambda run: (-len(answered[run]), run not in compared))
    fullest = base = answered[runs[0]]
    apart = set()
    for run in runs:
        shared = base & answered[run]
        if shared and len(fullest) - len(shared) <= allowed_loss(len(fullest)):
            base = shared
        else:
            apart.add(run)
    return base, apart


def _what_was_checked(folder: Path, bundle: Result, summary: pl.DataFrame) -> Iterator[str]:
    study, texts = bundle.study, sum(part["reference"].count() for part in bundle.scored_parts(["reference"]))
    files, audio = len(checksums.files_in(folder)), len(read_table(folder / recordings.INDEX))
    yield f"{files} files match their checksums, and {audio} recordings their samples' hashes."
    yield f"Recomputed the counts of {texts} hypotheses from their texts."
    yield f"Recomputed every figure of {len(summary)} runs from their clips."
    signatures = ", ".join(summary["signature"].unique().sort())
    if study["bundle"]["aliases_withheld"]:
        yield f"Not checked: the signature {signatures}, whose aliases are withheld."
    else:
        yield f"This installation gives the same signature: {signatures}."
    if bare := [name for name, corpus in study["corpora"].items() if not corpus["texts"]]:
        yield f"Not recomputed: each clip's counts in {', '.join(bare)}, for which there are figures only."
    yield "Taken as recorded: what the engines wrote, the speaker groups, and each clip's times, cost and measures."
