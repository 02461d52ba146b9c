"""The commands for voice agents."""

import json
from pathlib import Path

import click

from earmark.cli import calling
from earmark.cli.scoring import FILE


@click.group(commands=[calling.run])
def agent() -> None:
    """Measure what a caller feels from a voice agent."""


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
        from earmark.cli.output import show
        from earmark.views.terminal import block_tables

        replies = wording.timed_replies(found["turns"], with_words=bool(listener))
        show(block_tables([replies, *wording.measures([found["summary"]], {})]))
    for note in found["notes"]:
        click.echo(note, err=True)


COMMANDS = [agent]
