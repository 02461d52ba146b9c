"""The command that erases a speaker, a clip or a study."""

from contextlib import AbstractContextManager

import click

from earmark.cli.studies import own_turn
from earmark.errors import BadInput, EarmarkError, printable
from earmark.io.files import alone
from earmark.workspace import Workspace


def apart_from_erasing(workspace: Workspace) -> AbstractContextManager[object]:
    """Lock out `forget` during a report, which would otherwise write again what has just been erased."""
    return alone(workspace.state / "erase.lock", "erasing or writing a report")


@click.command()
@click.option("--speaker", metavar="ID", help="Every clip of this speaker, in every study.")
@click.option("--clip", metavar="ID", help="This clip, in every study.")
@click.option("--study", metavar="NAME", help="This study's results, and what no other study uses.")
@click.option("--corpus", metavar="NAME", help="Look for the speaker or clip only in this corpus.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def forget(speaker: str | None, clip: str | None, study: str | None, corpus: str | None, yes: bool) -> None:
    """Erase a speaker, clip or study from the answers, results, audio, DVC's cache, MLflow and the report.

    It first shows what will go, and then says what remains in remotes.
    """
    from earmark.pipeline.forget import Forgetting, Kind
    from earmark.store.answers import open_answers

    given: dict[Kind, str | None] = {"speaker": speaker, "clip": clip, "study": study}
    if len(named := [(kind, name) for kind, name in given.items() if name is not None]) != 1 or (study and corpus):
        raise BadInput("Give one of --speaker, --clip and --study. --corpus goes with the first two.")
    workspace = Workspace.find()
    with (
        own_turn(workspace),
        apart_from_erasing(workspace),
        alone(workspace.state / "transcribe.lock", "transcribing"),
        open_answers(workspace) as answers,
    ):
        forgetting = Forgetting(answers, *named[0], corpus)
        click.echo(printable("\n".join(forgetting.preview())))
        if not (yes or click.confirm("Erase all this? It cannot be undone.")):
            raise EarmarkError("Nothing was erased.")
        forgetting.carry_out()
        click.echo(printable("\n".join(["\nErased.", *forgetting.remains()])))
