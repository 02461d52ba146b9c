"""The measurement of meetings: who spoke when, and who said what."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from earmark import turns
from earmark.analysis.comparison import Statistics
from earmark.analysis.ranking import repeats
from earmark.errors import BadInput
from earmark.meetings import figures, importing, wording
from earmark.meetings.truth import Truth
from earmark.methodologies import Definition
from earmark.schemas import Description, Row, speaker_key
from earmark.scoring.measurement import Block, Importer, Measurement
from earmark.turns import Turn


class WhoSpokeWhen(Measurement):
    TITLE = "Who spoke when"
    SCHEMA = figures.SCHEMA

    def score_clips(self, rows: pl.DataFrame, definition: Definition, terms: tuple[str, ...]) -> pl.DataFrame:
        try:
            from earmark.meetings import scoring
        except ModuleNotFoundError as error:
            raise BadInput(f"Measuring meetings needs {error.name}. Run `pip install 'earmark[meetings]'`.") from None
        return scoring.score_clips(rows, definition, terms)

    def figures(self, run: pl.DataFrame, baseline: pl.DataFrame | None, statistics: Statistics) -> Row:
        return figures.figures(run, baseline, statistics)

    def blocks(self, study: Description, runs: pl.DataFrame, clips: pl.DataFrame) -> list[Block]:
        return list(wording.blocks(runs))

    def finding(self, study: Description, runs: pl.DataFrame, clips: pl.DataFrame, condition: str) -> Iterable[str]:
        return wording.lowest(runs.filter(~pl.col("engine").is_in(list(repeats(study))), condition=condition))

    def notes(self, runs: pl.DataFrame) -> Iterable[str]:
        return wording.notes(runs)

    def speakers(self, truth: str) -> set[str]:
        known = Truth.model_validate_json(truth)
        return {turn.speaker for turn in (*known.speech, *(known.words or ()))}

    def renamed(self, clips: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame:
        labels = dict(names)

        def label(name: str) -> str:
            """Return a neutral label, also for a name that only an engine wrote."""
            return labels.setdefault(speaker_key(name), f"(speaker {len(labels) + 1})")

        def spoken(said: Iterable[Turn]) -> list[Turn]:
            return [turn._replace(speaker=label(turn.speaker)) for turn in said]

        def truth(stored: str) -> str:
            old = Truth.model_validate_json(stored)
            new = {"speech": spoken(old.speech), "words": old.words and spoken(old.words)}
            return old.model_copy(update=new | {"enrolled": list(map(label, old.enrolled))}).model_dump_json()

        truths = [truth(stored) for stored in clips["truth"]]
        heard = [stored and turns.stored(spoken(turns.restored(stored))) for stored in clips["turns"]]
        return clips.with_columns(truth=pl.Series(truths), turns=pl.Series(heard, dtype=pl.String))

    def importer(self, files: Sequence[Path]) -> Importer | None:
        return importing.importer(files)
