"""Commands that make, run and show studies."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earmark.cli.output import details_option, ending_last
from earmark.errors import BadInput
from earmark.io.dvc import dvc_repro
from earmark.io.files import alone
from earmark.workspace import RETRY_FAILED, Workspace

if TYPE_CHECKING:
    from earmark.pipeline.plan import Plan


def _names(_context: click.Context, _parameter: click.Parameter, value: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in value.split(",") if name.strip()))


def _pairs(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, equals, value in (pair.partition("=") for pair in given):
        if not equals:
            raise click.BadParameter(f"'{key}' has no '='.")
        values.setdefault(key.strip(), []).append(value.strip())
    return values


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Make a workspace: git, DVC, params.yaml and conf/."""
    from earmark.config import scaffold

    committed = scaffold.init(folder)
    click.echo(f"Made a workspace in {folder}. Go there and try the demo with `earmark run`.")
    if not committed:
        click.echo("Commit its files before you use `dvc exp run` or `dvc metrics diff`.")


class _Making(click.Command):
    """A command that makes a study. It records a usage error as a failure to make that study."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError:
            from earmark.pipeline import new_study

            new_study.note_failure(ctx.params.get("name"))
            raise


@click.command(cls=_Making)
@click.argument("name")
@click.option(
    "--corpus", required=True, type=click.Path(path_type=Path), help="A table of clips, or a corpus's folder."
)
@click.option(
    "--lang", help="The language where rows do not say it, such as en. `en,it` says which folders are languages."
)
@click.option("--engines", default="whisper-small", show_default=True, callback=_names, help="Presets, with commas.")
@click.option("--conditions", default="clean", show_default=True, callback=_names, help="Presets, with commas.")
@click.option("--clips", type=click.IntRange(min=1), help="Select this many, spread over speakers.  [default: all]")
@click.option("--min-duration-s", type=click.FloatRange(min=0, min_open=True), help="Select no shorter clip.")
@click.option("--max-duration-s", type=click.FloatRange(min=0, min_open=True), help="Select no longer clip.")
@click.option("--where", metavar="COLUMN=VALUE", multiple=True, callback=_pairs, help="Select only such rows.")
@click.option("--seed", type=click.IntRange(min=0), help="Decides the selection and every random draw.  [default: 0]")
@click.option("--channel", type=click.IntRange(min=1), help="1 is the left, 2 the right.  [default: mix them]")
@click.option("--sides", default="", metavar="LEFT,RIGHT", callback=_names, help="Such as customer,agent.")
@click.option("--blank", type=click.Choice(["silence", "untranscribed"]), help="What a missing or empty text means.")
@click.option("--root", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The audio's folder.")
@click.option("--column", metavar="ROLE=TITLE", multiple=True, callback=_pairs, help="Such as text=Words.")
@click.option("--exclude", metavar="ID", multiple=True, help="Leave this clip out.")
@click.option("--exclude-bad", is_flag=True, help="Leave out the rows with a fault, and list them in the study.")
def new(
    name: str,
    corpus: Path,
    lang: str | None,
    engines: list[str],
    conditions: list[str],
    seed: int | None,
    exclude_bad: bool,
    **choices: Any,
) -> None:
    """Write conf/study/NAME.yaml and select it. The corpus's layout is recognized."""
    from earmark.config import params
    from earmark.config.study import load_study
    from earmark.pipeline import new_study

    choices["columns"] = {role: titles[-1] or None for role, titles in choices.pop("column").items()}
    chosen = {key: value for key, value in choices.items() if value}
    workspace = Workspace.find()
    with own_turn(workspace), new_study.making(workspace, name):
        study = new_study.draft_study(workspace, name, corpus, lang, engines, conditions, chosen, seed)
        selection = new_study.start_study(workspace, name, study, exclude_bad=exclude_bad)
        params.offer(workspace.params, load_study(workspace.conf, name).settable)
    speakers, settings = selection["speaker"].drop_nulls().n_unique(), study["corpora"][name]
    click.echo(f"Read {settings['path']} as `{settings['kind']}`. Licence: {settings['licence'] or 'not recorded'}.")
    size = "meetings" if settings["kind"] == "meetings" else f"clips, {speakers} known speakers"
    if bare := selection["reference"].null_count():
        click.echo(f"Clips with no transcript: {bare}. After a run, `earmark review` makes references for them.")
    click.echo(f"Wrote conf/study/{name}.yaml: {len(selection)} {size}. Next: `earmark run`.")


def choices_argument(command: Callable[..., None]) -> Callable[..., None]:
    multirun = click.option(
        "-m", "--multirun", is_flag=True, expose_value=False, help="As in Hydra. A comma sweeps without it too."
    )
    return click.argument("choices", metavar="[study=NAME] [KEY=VALUE]...", nargs=-1)(multirun(command))


def own_turn(workspace: Workspace) -> AbstractContextManager[object]:
    """Lock the workspace. Hold the lock from changing params.yaml until DVC ends, so that the study cannot change."""
    return alone(workspace.state / "run.lock", "under way")


def choose(workspace: Workspace, choices: tuple[str, ...], *, reproduce: bool = False) -> "Plan":
    """Check the study that these choices give, then save them in params.yaml, and return the plan.

    With `reproduce`, first run the outdated stages whose outputs the study names.
    """
    from earmark.config import params
    from earmark.pipeline import new_study, plan, upkeep, upstream
    from earmark.store.answers import open_answers

    params.defer_interpolations(workspace.params)
    chosen = params.changed(workspace.params, choices)
    if not any(choice.startswith("study=") for choice in choices):
        new_study.check_no_failure(workspace)
    with open_answers(workspace) as answers:
        upkeep.refresh(answers)
    outputs = upstream.used_outputs(workspace, chosen)
    if reproduce:
        upstream.reproduce(workspace, outputs)
    planned = plan.check(workspace, chosen, download=True)
    params.save(chosen, workspace.params)
    upstream.declare(workspace, outputs)
    new_study.forget_failure(workspace)
    return planned


@click.command()
@choices_argument
@click.option("--retry-failed", is_flag=True, help="Ask again for the clips on which an engine failed.")
@details_option
def run(choices: tuple[str, ...], retry_failed: bool, details: bool) -> None:
    """Record the choices in params.yaml, then run `dvc repro`.

    This runs the study's programs, which `earmark plan` lists. Overrides stay recorded until a study is named again.
    A comma sweeps a setting, as in engines.NAME.options.beam_size=1,5.
    """
    workspace = Workspace.find()
    with own_turn(workspace), ending_last(details=details):
        choose(workspace, choices, reproduce=True)
        if retry_failed:
            os.environ[RETRY_FAILED] = "1"
        dvc_repro(workspace.root)


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="[default: 5000, or any that is free]")
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
def ui(port: int | None, browser: bool) -> None:
    """Open the current study's runs in MLflow."""
    import signal
    import webbrowser
    from contextlib import nullcontext

    from earmark.config import params
    from earmark.pipeline import upkeep
    from earmark.results import history
    from earmark.store.answers import open_answers
    from earmark.views import mlflow_runs, mlflow_server

    workspace = Workspace.find()
    with open_answers(workspace) as answers:
        upkeep.refresh(answers)
    if not (studies := [result.study["name"] for result in history.kept(workspace)]):
        raise BadInput("There are no results yet. Get some with `earmark run` or `dvc pull`.")
    current = params.load(workspace.params).study
    store, _ = mlflow_runs.sync(workspace, current)
    if store.server and current not in studies:
        raise BadInput(f"The study {current} has no results, and a server gets no other's. Run `earmark run`.")
    experiment = store.experiment(current if current in studies else studies[-1])
    remote = (store.server or "").startswith("http")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        nullcontext((store.uri, None)) if remote else mlflow_server.serving(store, port) as (address, server),
    ):
        page = mlflow_server.runs_page(address, experiment)
        click.echo(f"Runs: {page}" + ("\nCtrl-C stops the server." if server else ""))
        if browser:
            webbrowser.open(page)
        if server:
            server.wait()
