"""Building a bundle from the workspace's current scores."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from earmark.analysis.comparison import VERSION
from earmark.config import params
from earmark.config.study import load_study
from earmark.errors import BadInput, EarmarkError
from earmark.io.parquet import Table, read_table
from earmark.pipeline.current import checked_plan
from earmark.pipeline.plan import Plan
from earmark.probes.known_errors import Sides
from earmark.publishing import card, checksums, recordings
from earmark.publishing.description import public_study
from earmark.publishing.guard import refuse_leaks
from earmark.publishing.rights import Rights, Withheld, rights_of
from earmark.publishing.rows import Labels, labels, public_rows
from earmark.publishing.verify import differences, verify
from earmark.results.opening import open_result
from earmark.results.result import Result
from earmark.schemas import RUN
from earmark.store import shards
from earmark.workspace import Workspace

# These labels and free texts differ from the workspace's on purpose.
RELABELLED = ["base_id", "timed_at", "noise", "machine", "unprobed_reasons"]
FROM_TEXTS = [*Sides._fields, "repeated_share", "repeated_share_low", "repeated_share_high"]


def publish(workspace: Workspace, target: Path) -> tuple[Result, Rights]:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BadInput(f"{target} exists and is no empty folder. Name a new one.")
    source = open_result()
    if len(measured := source.clips.select("corpus", "measurement").drop_nulls()):
        corpus, name = measured.row(0)
        raise BadInput(f"A bundle holds WER alone, and {corpus} is a corpus of {name}. Share the report instead.")
    if corpus := next(iter(source.study.get("review", {})), ""):
        raise BadInput(f"A bundle needs a transcript of every clip, and {corpus} lacks some. Share the report instead.")
    if source.version != VERSION:
        raise BadInput("The scores in data/ were made by an earlier Earmark. Run `earmark run` first.")
    plan = checked_plan(workspace)
    if (plan.score["prices"], params.read_terms(workspace.terms)) != (source.study["prices"], source.study["terms"]):
        raise BadInput("The prices or terms have changed since the study was scored. Run `earmark run` first.")
    chosen = params.load(workspace.params)
    study = load_study(workspace.conf, chosen.study, chosen.overrides)
    rights = rights_of(study, workspace.locate)
    corpora = {str(name): rows for (name,), rows in source.clips.partition_by("corpus", as_dict=True).items()}
    clip_labels = {name: labels("clip", rows["clip_id"]) for name, rows in corpora.items()}
    audio = _recordings(workspace, plan, rights, clip_labels)
    rows = pl.concat(
        public_rows(
            clips,
            source.study["engines"],
            clip_labels[name],
            texts=name in rights.texts,
            heard=[condition for corpus, condition in rights.audio if corpus == name],
        )
        for name, clips in corpora.items()
    )
    # Sort by the random labels, so that the rows do not reveal the original order.
    rows = pl.concat(run.sort("clip_id") for run in rows.partition_by(RUN))
    described = public_study(source.study, study, rights, rows)
    refuse_leaks(described, rows, source.clips, study, workspace)
    bundle = Result(described, Table(rows))
    _check_figures(source.summary, bundle.summary, rights)
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        bundle.save(folder := Path(scratch, "bundle"))
        recordings.write(audio, workspace.audio, study.rate_hz, folder)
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


def _recordings(workspace: Workspace, plan: Plan, rights: Rights, clip_labels: dict[str, Labels]) -> pl.DataFrame:
    """Return the recordings to publish. If any of a condition's are absent, add it to what `rights` withholds."""
    stored = shards.contents(workspace.audio)
    renders = read_table(workspace.renders) if workspace.renders.exists() else None
    unrenderable = set() if renders is None else set(renders.drop_nulls("error")["recipe"])
    found = []
    for corpus, condition in list(rights.audio):
        planned = plan.recipes.filter(corpus=corpus, condition=condition).select("clip_id", "recipe").rows()
        wanted = {clip_labels[corpus][clip]: recipe for clip, recipe in planned if recipe not in unrenderable}
        if stored.keys() >= set(wanted.values()):
            found += [(corpus, condition, label, recipe, stored[recipe]["shard"]) for label, recipe in wanted.items()]
        else:
            del rights.audio[corpus, condition]
            why = Withheld("it was not at hand", "Get it with `dvc pull`, or render it with `earmark run`.")
            rights.withheld.append((f"The audio of {corpus} under {condition}", why))
    return pl.DataFrame(found, schema=dict.fromkeys([*recordings.CLIP, "recipe", "shard"], pl.String), orient="row")


def _check_figures(ours: pl.DataFrame, public: pl.DataFrame, rights: Rights) -> None:
    shown = ours.select(public.columns).drop(RELABELLED)
    shown = shown.with_columns(pl.when(pl.col("corpus").is_in(list(rights.texts))).then(pl.col(FROM_TEXTS)))
    if difference := next(differences("data/scores/summary.parquet", shown, public, RUN), None):
        raise EarmarkError(f"Nothing was published. {difference} Score the study again with `dvc repro --force score`.")
