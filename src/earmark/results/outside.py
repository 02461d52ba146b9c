"""Re-scoring a result that is not the workspace's current one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.analysis.comparison import Statistics
from earmark.methodologies import Definition
from earmark.pipeline.score import with_run_keys
from earmark.results import bundled, mending
from earmark.results.history import Result, write_result
from earmark.results.sources import Source
from earmark.scoring.joined import parted
from earmark.scoring.summary import score_runs, summarize


def rescore(source: Source, definition: Definition, references: Path | None, folder: Path) -> tuple[Result, Result]:
    """Write the old result and the new one under `folder`.

    They make a study of their own, so that in MLflow they stand side by side and supersede none of today's runs.
    They are marked as `outside`, so that their answers never enter the journal.
    """
    source = replace(source, clips=bundled.with_texts(source.clips))
    study: dict[str, Any] = source.study | {"name": f"{source.study['name']}-{source.label}", "outside": True}
    statistics = Statistics.parse(study["statistics"], "study.json")
    rows = mending.recollected(source.clips, source.study["engines"])
    rows = parted(mending.with_references(rows, references) if references else rows)
    if source.statistics.version == 1 and not source.condition and set(rows["engine"]) >= set(study["engines"]):
        # A whole study gets its base by today's rules. A part of one keeps the base that the other runs shaped.
        rows = rows.drop("in_base")
    scored = (
        summarize(source.clips, source.statistics),
        score_runs(rows, definition, statistics, tuple(study.get("terms", ()))),
    )
    studies = study, study | {"methodology": definition.stored()}
    old, new = (
        write_result(folder / name, told, with_run_keys(summary, clips, told), clips)
        for name, told, (summary, clips) in zip(("old", "new"), studies, scored, strict=True)
    )
    return old, new
