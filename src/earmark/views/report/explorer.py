"""The data for the report's clip explorer."""

from collections.abc import Collection
from functools import cache
from itertools import groupby
from pathlib import Path

import polars as pl

from earmark.analysis.words import aligned, rejoined
from earmark.results.result import Result
from earmark.schemas import BASELINE, Row
from earmark.views.report import sound
from earmark.views.report.corpus import Context
from earmark.views.report.selection import ANSWER, RECORDING, Limits, outline, select
from earmark.workspace import Workspace

FLAGS = {"loop": "loop", "hallucination": "hallucination", "second_voice": "second voice"}
# A piece of an alignment is either a run of matching words or one error, as (reference word, hypothesis word).
Piece = str | tuple[str, str]
SHOWN = [*RECORDING, "engine", "reference", "hypothesis", "language", "speaker", "duration_s", "in_base", *FLAGS]
SHOWN += ["errors", "ref_words", "error", "recipe", "joined_text", "overlapped", "second_voice_text"]


def context(
    result: Result,
    limits: Limits,
    audio: Path | None,
    workspace: Workspace | None = None,
    without: Collection[str] = (),
) -> Context | None:
    """`without` names the corpora to leave out."""
    if (clips := outline(result).filter(~pl.col("corpus").is_in(list(without)))).is_empty():
        return None
    chosen, depth = select(clips.with_columns(answer_count=pl.len().over(RECORDING)), limits)
    shown = pl.concat(part.join(chosen, ANSWER, "semi") for part in result.parts(SHOWN))
    rows = chosen.select(*ANSWER, "answer_count").join(shown, ANSWER, maintain_order="left").rows(named=True)
    groups = [list(group) for _, group in groupby(rows, lambda row: [row[name] for name in RECORDING])]
    tracks, sounds = _audio(result, [group[0] for group in groups], audio, workspace)

    @cache
    def pieces(reference: str, hypothesis: str | None, lang: str) -> list[Piece] | None:
        if hypothesis is None or not result.definition:
            return None
        found: list[Piece] = []
        shown = rejoined(aligned(reference, hypothesis, lang, result.definition), reference)
        for same, run in groupby(shown, lambda p: p[0] == p[1]):
            pairs = list(run)
            found += [" ".join(said for said, _ in pairs)] if same else pairs
        return found

    recordings = []
    for group, own in zip(groups, tracks, strict=True):
        answers = [_answer(row, pieces(row["reference"], row["hypothesis"], row["language"])) for row in group]
        omitted = group[0]["answer_count"] - len(group)
        recordings.append(_recording(group[0]) | {"tracks": own, "answers": answers, "omitted": omitted})
    return {
        "data": {"recordings": recordings, "sounds": {name: each.uri for name, each in sounds.items()}},
        "shown": len(rows),
        "depth": depth,
        "total": len(clips),
        "aligned": result.definition is not None,
        "sounds": len(sounds),
        "minutes": sum(each.duration_s for each in sounds.values()) / 60,
        "budget_mb": sound.BUDGET_MB,
        "kbps": sound.KBPS,
    }


def _recording(row: Row) -> Context:
    shown = {name: row[name] for name in (*RECORDING, "reference", "speaker", "duration_s")}
    second_voice = row["second_voice_text"] if row["overlapped"] else None
    return shown | {"second_voice": second_voice, "joined": row["joined_text"] is not None}


def _answer(row: Row, pieces: list[Piece] | None) -> Context:
    flags = [title for name, title in FLAGS.items() if row[name]]
    compared = row["ref_words"] is not None  # False for a diarizer, and for a reference without words
    if row["hypothesis"] is None:
        flags.append("failed")
    elif compared and not row["hypothesis"].strip():
        flags.append("empty")
    if not row["in_base"]:
        flags.append("outside the base")
    shown = {name: row[name] for name in ("engine", "hypothesis", "errors", "ref_words", "error")}
    return shown | {"flags": flags, "pieces": pieces if compared else None}


def _audio(
    result: Result, recordings: list[Row], folder: Path | None, workspace: Workspace | None
) -> tuple[list[list[tuple[str, str]]], dict[str, sound.Sound]]:
    """Return the playable (condition, recipe) pairs of each recording, and the sound of each recipe."""
    if not (folder and "rate_hz" in result.study):
        return [[] for _ in recordings], {}
    known = sound.recipes(result, {row["clip_id"] for row in recordings}, workspace)
    wanted = [
        {
            name: known[key]
            for name in (row["condition"], BASELINE)
            if (key := (row["corpus"], name, row["clip_id"])) in known
        }
        for row in recordings
    ]
    sounds = sound.sounds(folder, result.study["rate_hz"], [list(group.values()) for group in wanted], workspace)
    return [[(name, recipe) for name, (recipe, _) in group.items() if recipe in sounds] for group in wanted], sounds
