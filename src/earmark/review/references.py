"""Giving the score stage the references that a review or an audit has made."""

import polars as pl

from earmark.analysis import review
from earmark.config.planned import ScorePlan
from earmark.io.parquet import Table
from earmark.methodologies import Definition
from earmark.review import audit, unscored
from earmark.review.clips import Clip
from earmark.review.progress import Progress, reviewed
from earmark.review.records import Records
from earmark.review.study import AUDIBLE, clips_of
from earmark.schemas import ReviewState


class References:
    def __init__(self, planned: pl.DataFrame, hypotheses: Table, plan: ScorePlan, definition: Definition) -> None:
        stored = planned.drop_nulls("review")["source_sha256", "review"].rows()
        found = {sha256: Records.restored(text) for sha256, text in stored}
        self._corrected: dict[str, dict[str, str]] = {}  # by corpus and clip
        self._reviews: dict[str, _Review] = {}
        for own in planned.filter(AUDIBLE).partition_by("corpus"):
            corpus = own["corpus"][0]
            audited = clips_of(own.drop_nulls(["reference", "review"]), hypotheses, plan, found, definition)
            self._corrected[corpus] = {
                str(each.source.clip_id): audit.corrected(each) for each in audited if each.answered
            }
            if bare := clips_of(own.filter(pl.col("reference").is_null()), hypotheses, plan, found, definition):
                self._reviews[corpus] = _Review(bare, unscored.differences(bare, hypotheses, plan))

    @property
    def states(self) -> dict[str, ReviewState]:
        return {corpus: each.state() for corpus, each in self._reviews.items()}

    def applied(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of one corpus with their references. Those that have none are marked `untranscribed`."""
        corpus = rows["corpus"][0]
        if corrected := self._corrected.get(corpus):
            rows = rows.with_columns(reference=pl.col("clip_id").replace_strict(corrected, default=pl.col("reference")))
        return self._reviews[corpus].applied(rows) if corpus in self._reviews else rows


class _Review:
    def __init__(self, clips: list[Clip], differences: pl.DataFrame) -> None:
        self._progress, self._differences = Progress(clips), differences
        self._reviewed = {clip.source.clip_id: (clip, each) for clip, each in reviewed(self._progress).items()}

    def state(self) -> ReviewState:
        progress, coming = self._progress, self._progress.next_round()
        return ReviewState(
            clips=len({unit.clip for unit in progress.order}),
            windows=len(progress.order),
            done=len(progress.done),
            looks=progress.looks,
            untold=sum(unit.window.untold for unit in progress.done),
            methodologies=sorted({unit.clip.draft.methodology["name"] for unit in progress.done}),
            waiting=sorted(progress.waiting),
            round_windows=coming.windows,
            round_questions=len(coming.questions),
            round_minutes=sum(each.seconds for each in coming.questions) / 60,
        )

    def applied(self, rows: pl.DataFrame) -> pl.DataFrame:
        progress = self._progress
        alpha = review.alpha(progress.looks, complete=len(progress.done) == len(progress.order))
        made: list[tuple[object, ...]] = []
        for engine, clip_id, reference, text in rows["engine", "clip_id", "reference", "hypothesis"].rows():
            # The references are not yet fair to an engine that is waiting, so none of its texts is scored.
            if engine in progress.waiting:
                made.append((None, text, None, None, None))
            elif clip_id in self._reviewed:
                clip, each = self._reviewed[clip_id]
                made.append(
                    (each.reference, text and clip.cut(text, each.numbers), alpha, each.checked, each.unchecked)
                )
            else:
                made.append((reference, text, None, None, None))
        added = {name: review.CLIPS[name] for name in ("review_alpha", "checked_text", "unchecked_text")}
        columns = pl.DataFrame(made, {"reference": pl.String, "hypothesis": pl.String} | added, orient="row")
        rows = rows.with_columns(*columns).with_columns(untranscribed=pl.when(pl.col("reference").is_null()).then(True))
        return rows.join(self._differences, unscored.KEY, "left", maintain_order="left")
