"""The commands for voice agents."""

import json
from pathlib import Path

import click

from earmark.cli.importing import FILE
from earmark.cli.output import details_option, ending_last, show
from earmark.cli.studies import choices_argument, choose, own_turn
from earmark.errors import BadInput
from earmark.io.dvc import dvc_repro
from earmark.workspace import Workspace


@click.group()
def agent() -> None:
    """Measure what a caller feels from a voice agent."""


@agent.command()
@choices_argument
@click.option("--scenarios", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A YAML file.")
@click.option("--lang", help="The scenarios' language, such as en or ro.")
@click.option("--url", help="An agent that speaks plain PCM, such as http://127.0.0.1:8765.")
@click.option("--revision", help="Names this version of the agent. Change it whenever the agent changes.")
@click.option("--rate-hz", type=int, help="Of the agent's audio, both ways.  [default: 16000]")
@details_option
def run(
    choices: tuple[str, ...],
    scenarios: Path | None,
    lang: str | None,
    url: str | None,
    revision: str | None,
    rate_hz: int | None,
    details: bool,
) -> None:
    """Play the caller in each call of a study, at real pace, and measure the agent.

    With --scenarios, --lang, --url and --revision it first writes that study, named after the file.
    Otherwise it takes a study as `earmark run` does.
    """
    from earmark.agents.starting import start
    from earmark.config import params
    from earmark.config.study import load_study
    from earmark.pipeline import new_study

    workspace = Workspace.find()
    with own_turn(workspace), ending_last(details=details):
        if scenarios and lang and url and revision:
            with new_study.making(workspace, scenarios.stem):
                name = start(workspace, scenarios, lang, url, revision, rate_hz)
            click.echo(f"Wrote conf/study/{name}.yaml.")
        elif scenarios or lang or url or revision or rate_hz:
            raise BadInput("A new study needs all of --scenarios, --lang, --url and --revision. Give the rest.")
        chosen = params.changed(workspace.params, choices)
        study = load_study(workspace.conf, chosen.study, chosen.overrides)
        if not any(corpus.MEASUREMENT == "agents" for corpus in study.corpora.values()):
            raise BadInput(
                f"The study {study.name} has no scenarios. Name another with study=NAME, or give --scenarios."
            )
        choose(workspace, choices, reproduce=True)
        dvc_repro(workspace.root)


@agent.command()
@click.argument("call", type=FILE)
@click.option("--lang", help="The call's language, for the listener and the fillers.")
@click.option("--listener", metavar="PRESET", help="A local engine that writes down the replies, to tell fillers.")
@click.option("--swap", is_flag=True, help="The agent is on the first channel.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def analyze(call: Path, lang: str | None, listener: str | None, swap: bool, as_json: bool) -> None:
    """Time each reply in a two-channel recording, with the caller on the first channel."""
    from earmark.agents import analyzing

    found = analyzing.analyze(call, lang, listener, swap=swap)
    if as_json:
        click.echo(json.dumps(found, ensure_ascii=False))
    else:
        from earmark.agents import wording
        from earmark.views.terminal import block_tables

        replies = wording.timed_replies(found["turns"], with_words=bool(listener))
        show(block_tables([replies, *wording.measures([found["summary"]], {})]))
    for note in found["notes"]:
        click.echo(note, err=True)
