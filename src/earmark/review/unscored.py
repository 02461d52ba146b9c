"""What can be said with no reference: how far engines disagree, and how far a condition changes an engine's text."""

from collections.abc import Sequence

import polars as pl

from earmark import methodologies
from earmark.analysis.review import CLIPS
from earmark.config.planned import ScorePlan
from earmark.io.parquet import Table
from earmark.review import words
from earmark.review.clips import Clip
from earmark.review.study import reviewed_condition

KEY = ["engine", "condition", "clip_id"]
COUNTS = ["differing_words", "compared_words", "changed_words", "baseline_words"]
# These bound the work: the clips come from the start of the seeded order, and the other engines take turns.
MOST_WORDS, MOST_RIVALS = 50_000, 4


def differences(clips: Sequence[Clip], hypotheses: Table, plan: ScorePlan) -> pl.DataFrame:
    """Return the columns of KEY and COUNTS. `clips` are those of one corpus that are not transcribed."""
    sample, left = {}, MOST_WORDS
    for clip in clips:
        if left > 0:
            sample[clip.source.clip_id] = clip
            left -= max(map(words.count, clip.texts.values()), default=0)
    stored = hypotheses.read([*KEY, "hypothesis"], corpus=clips[0].source.corpus).drop_nulls()
    texts = {row[:3]: row[3] for row in stored.filter(pl.col("clip_id").is_in(list(sample)))[*KEY, "hypothesis"].rows()}
    turns, main = {clip_id: turn for turn, clip_id in enumerate(sample)}, reviewed_condition(plan)

    def counted(clip: Clip, earlier: str, text: str) -> tuple[int, int]:
        # The earlier text takes the place of a reference, so its brackets must not be read as tags.
        pair = (words.joined(words.read(each, clip.language).words) for each in (earlier, text))
        return methodologies.load(clip.definition, clip.language).count(*pair)[:2]

    rows = []
    for (engine, condition, clip_id), text in texts.items():
        clip, apart, changed = sample[clip_id], [(0, 0)], (0, 0)
        if condition == main:
            others = sorted(clip.texts.keys() - {engine})
            rivals = {others[(turns[clip_id] + step) % len(others)] for step in range(MOST_RIVALS) if others}
            apart += [counted(clip, clip.texts[rival], text) for rival in rivals]
        baseline = plan["conditions"][condition]["baseline"] if condition in plan["conditions"] else None
        if baseline != condition and (earlier := texts.get((engine, baseline, clip_id))) is not None:
            changed = counted(clip, earlier, text)
        rows.append((engine, condition, clip_id, *map(sum, zip(*apart, strict=True)), *changed))
    return pl.DataFrame(rows, dict.fromkeys(KEY, pl.String) | {name: CLIPS[name] for name in COUNTS}, orient="row")
