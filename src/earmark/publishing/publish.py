"""Building a bundle from the workspace's current scores."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from earmark.analysis.comparison import VERSION
from earmark.config import params
from earmark.config.study import load_study
from earmark.errors import BadInput, EarmarkError
from earmark.io.parquet import Table, read_table, write_parts
from earmark.pipeline.current import checked_plan
from earmark.pipeline.plan import Plan
from earmark.probes.known_errors import Sides
from earmark.publishing import card, checksums, recordings
from earmark.publishing.description import public_study
from earmark.publishing.guard import Guard
from earmark.publishing.rights import Rights, Withheld, rights_of
from earmark.publishing.rows import Labelling, labelling, public_rows
from earmark.publishing.verify import differences, summarized, verify
from earmark.results.opening import open_result, unchanged
from earmark.results.result import CLIPS, Result
from earmark.schemas import RUN
from earmark.store import shards
from earmark.workspace import Workspace

# These labels and free texts differ from the workspace's on purpose.
RELABELLED = ["base_id", "timed_at", "noise", "machine", "unprobed_reasons"]
FROM_TEXTS = [*Sides._fields, "repeated_share", "repeated_share_low", "repeated_share_high"]


def publish(workspace: Workspace, target: Path) -> tuple[Result, Rights]:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BadInput(f"{target} exists and is no empty folder. Name a new one.")
    with unchanged(workspace.scores):
        _check_publishable(source := open_result())
        plan = checked_plan(workspace)
    if (plan.score["prices"], params.read_terms(workspace.terms)) != (source.study["prices"], source.study["terms"]):
        raise BadInput("The prices or terms have changed since the study was scored. Run `earmark run` first.")
    chosen = params.load(workspace.params)
    study = load_study(workspace.conf, chosen.study, chosen.overrides)
    rights = rights_of(study, workspace.locate)
    names = {corpus: labelling(source, corpus) for corpus in source.summary["corpus"].unique()}
    audio, guard = _recordings(workspace, plan, rights, names), Guard(source, study, workspace)
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        (folder := Path(scratch, "bundle")).mkdir()
        write_parts(_public_runs(source, names, rights, guard), folder / CLIPS)
        described = public_study(source.study, study, rights, rows := Table(folder / CLIPS))
        guard.check_description(described)
        bundle = Result(described, rows, summarized(Result(described, rows), VERSION))
        _check_figures(source.summary, bundle.summary, rights)
        bundle.save_figures(folder)
        recordings.write(audio, workspace.audio, folder)
        (folder / card.CARD).write_bytes(card.card(described, bundle.summary).encode())
        checksums.write(folder)
        try:
            verify(folder)
        except EarmarkError as error:
            raise EarmarkError(f"Nothing was published. {error}\nRun `earmark run` to score the study again.") from None
        if target.exists():
            target.rmdir()
        folder.rename(target)
    return Result.read(target), rights


def _check_publishable(source: Result) -> None:
    if len(measured := source.scored(["corpus", "measurement"]).select("corpus", "measurement").drop_nulls()):
        corpus, name = measured.row(0)
        raise BadInput(f"A bundle holds WER alone, and {corpus} is a corpus of {name}. Share the report instead.")
    if corpus := next(iter(source.study.get("review", {})), ""):
        raise BadInput(f"A bundle needs a transcript of every clip, and {corpus} lacks some. Share the report instead.")
    if source.version != VERSION:
        raise BadInput("The scores in data/ were made by an earlier Earmark. Run `earmark run` first.")


def _public_runs(source: Result, names: dict[str, Labelling], rights: Rights, guard: Guard) -> Iterator[pl.DataFrame]:
    for clips in source.batches():
        name = clips["corpus"][0]
        heard = [condition for corpus, condition in rights.audio if corpus == name]
        rows = public_rows(clips, source.study["engines"], names[name], texts=name in rights.texts, heard=heard)
        guard.check_rows(rows)
        # Sort by the random labels, so that the rows do not reveal the original order.
        yield from (run.sort("clip_id") for run in rows.partition_by(RUN))


def _recordings(workspace: Workspace, plan: Plan, rights: Rights, names: dict[str, Labelling]) -> pl.DataFrame:
    """Return the recordings to publish. If any of a condition's are absent, add it to what `rights` withholds."""
    stored = shards.contents(workspace.audio)
    renders = read_table(workspace.renders) if workspace.renders.exists() else None
    unrenderable = set() if renders is None else set(renders.drop_nulls("error")["recipe"])
    found = []
    for corpus, condition in list(rights.audio):
        planned = plan.recipes.filter(corpus=corpus, condition=condition).select("clip_id", "recipe").rows()
        wanted = {names[corpus].clips[clip]: recipe for clip, recipe in planned if recipe not in unrenderable}
        if stored.keys() >= set(wanted.values()):
            place = {"corpus": corpus, "condition": condition}
            found += [stored[recipe] | place | {"clip_id": label, "recipe": recipe} for label, recipe in wanted.items()]
        else:
            del rights.audio[corpus, condition]
            why = Withheld("it was not at hand", "Get it with `dvc pull`, or render it with `earmark run`.")
            rights.withheld.append((f"The audio of {corpus} under {condition}", why))
    return pl.DataFrame(found, recordings.WANTED)


def _check_figures(ours: pl.DataFrame, public: pl.DataFrame, rights: Rights) -> None:
    shown = ours.select(public.columns).drop(RELABELLED)
    shown = shown.with_columns(pl.when(pl.col("corpus").is_in(list(rights.texts))).then(pl.col(FROM_TEXTS)))
    if difference := next(differences("data/scores/summary.parquet", shown, public, RUN), None):
        raise EarmarkError(f"Nothing was published. {difference} Score the study again with `dvc repro --force score`.")
