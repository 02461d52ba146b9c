"""Commands that show what a study would cost, and allow it."""

import logging
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

import click

from earmark.cli.output import show
from earmark.cli.stages import IN_PROCESS
from earmark.cli.studies import choices_argument, choose, own_turn
from earmark.errors import BadInput, EarmarkError
from earmark.io.dvc import dvc_repro_here
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from earmark.billing.quote import Quote
    from earmark.config.consent import Program
    from earmark.pipeline.drift import Check
    from earmark.pipeline.plan import Plan
    from earmark.store.answers import Answers

log = logging.getLogger(__name__)

DRIFT_CLIPS = 100


def _listed(workspace: Workspace, choices: tuple[str, ...] = ()) -> tuple["Plan", list["Program"]]:
    """Show the study's programs and variables. Return its plan, and the programs that lack consent."""
    from earmark.config import consent
    from earmark.views.quote import access_lines

    planned = choose(workspace, choices)
    lacking = consent.lacking(workspace, planned.programs)
    show(access_lines(planned.programs, lacking, planned.variables))
    return planned, lacking


@contextmanager
def _rendered(workspace: Workspace, planned: "Plan") -> Iterator[tuple[Workspace, dict[str, int]]]:
    """Render the missing audio, since only its samples tell what is cached and how long each call is."""
    from earmark.config import consent
    from earmark.pipeline.preview import previewed

    if any(program.role != "engine" for program in consent.lacking(workspace, planned.programs)):
        with previewed(workspace, planned) as preview:
            yield preview
    else:
        with consent.withheld(), redirect_stdout(sys.stderr):
            dvc_repro_here(workspace.root, ["plan", "prepare"], IN_PROCESS)
        yield workspace, {}


def _quoted(workspace: Workspace, planned: "Plan", answers: "Answers") -> "Quote":
    from earmark.billing.forecast import forecast
    from earmark.billing.reasons import reasons
    from earmark.pipeline.transcribe import check_ready, claimed
    from earmark.views.quote import quote_tables, reason_lines, unrendered_lines

    with _rendered(workspace, planned) as (prepared, unrendered):
        quoted, journal = claimed(prepared, answers), answers.journal
        show(quote_tables(quoted, journal.ledger.totals(), forecast(prepared, journal, quoted), planned.notices))
        show([*reason_lines(reasons(prepared, quoted)), *unrendered_lines(unrendered)])
    for part in quoted.engines:
        try:
            if len(part.wanted(retry_failed=True)):
                check_ready(part.engine)
        except BadInput as lack:
            log.warning("Before the run, for %s: %s", part.name, lack)
    return quoted


@click.command()
@choices_argument
def plan(choices: tuple[str, ...]) -> None:
    """Show what is left to do, what it costs, and the programs, variables and endpoints that the study uses.

    It asks no engine, and runs no program that has not been run or approved here. Choices are recorded in params.yaml,
    as by `earmark run`.
    """
    from earmark.money import TOLERANCE
    from earmark.store.answers import open_answers

    workspace = Workspace.find()
    with own_turn(workspace), open_answers(workspace) as answers:
        if warning := answers.unpulled():
            click.echo(f"{warning}\nUntil then, what is left cannot be priced.")
            return
        planned, lacking = _listed(workspace, choices)
        quote, ledger = _quoted(workspace, planned, answers), answers.journal.ledger
        approval = ledger.approval()
        approve = f"Next: `earmark approve --max-cost AMOUNT`, in {quote.currency}."
        if lacking:
            step = approve if quote.gated(retry_failed=True) else "Next: `earmark approve`, or `earmark run`."
            click.echo(f"Not approved: read the programs above before you allow them. {step}")
        elif not quote.gated(retry_failed=True):
            click.echo("Nothing needs an approval. Next: `earmark run`.")
        elif approval and approval.allows(quote.plan):
            room = approval.cap - ledger.charged(approval.approval)[0]
            enough = room + TOLERANCE >= quote.estimate(retry_failed=not quote.gated(retry_failed=False))
            step = f"Next: `{_next(quote)}`." if enough else f"That is too little for the rest. {approve}"
            click.echo(f"Approved, with {room:.6g} of {approval.cap:g} {quote.currency} left. {step}")
        else:
            click.echo(f"Not approved. {approve}")


@click.command()
@click.option(
    "--max-cost", type=click.FloatRange(min=0), metavar="AMOUNT", help="In compute.currency. A cloud engine needs it."
)
@click.option("--drift", is_flag=True, help="Allow one `earmark drift` instead of a run.")
@click.option("--clips", type=click.IntRange(min=1), metavar="N", help="With --drift: as for `earmark drift`.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def approve(max_cost: float | None, drift: bool, clips: int | None, yes: bool) -> None:
    """Allow the study's programs, and one run of exactly the current plan.

    Retries and calls that may have been billed count toward the cap. If the study needs no approval and
    `earmark drift` has just asked for one, that is approved.
    """
    from earmark.config import consent
    from earmark.pipeline.drift import planned_check, waiting_clips
    from earmark.store.answers import open_answers

    if max_cost is not None and not math.isfinite(max_cost):
        raise BadInput("A cap must be an amount. Give --max-cost a number.")
    if clips and not drift:
        raise BadInput("--clips goes with --drift. To run fewer clips, set `clips` of the study's corpus.")
    workspace = Workspace.find()
    with own_turn(workspace), open_answers(workspace) as answers:
        if warning := answers.unpulled():
            raise EarmarkError(f"Not approved. {warning}")
        planned, lacking = _listed(workspace)
        if lacking and not (yes or click.confirm("Allow these programs to run here, with your rights?")):
            raise EarmarkError("Not approved.")
        consent.give(workspace, lacking)
        if not drift:
            quote = _quoted(workspace, planned, answers)
            if quote.gated(retry_failed=True):
                _grant(answers, quote, max_cost, "run", _next(quote), yes=yes)
                return
            if max_cost is None or not (clips := waiting_clips(workspace)):
                done = "Approved the programs. Next: `earmark run`."
                click.echo(done if lacking else "Nothing needs an approval, so none was recorded.")
                return
        clips = clips or DRIFT_CLIPS
        with planned_check(answers, clips) as check:
            show_drift_quote(check, answers)
            if check.quote.gated(retry_failed=False):
                _grant(answers, check.quote, max_cost, "drift check", f"earmark drift{clips_option(clips)}", yes=yes)
            else:
                click.echo("This check for drift needs no approval, so none was recorded.")


def _grant(answers: "Answers", quote: "Quote", max_cost: float | None, what: str, command: str, *, yes: bool) -> None:
    from earmark.billing.budget import check_cap

    if max_cost is None:
        raise BadInput(f"This plan needs a cap. Give --max-cost AMOUNT, in {quote.currency}.")
    check_cap(quote, max_cost, retry_failed=not quote.gated(retry_failed=False))
    if not (yes or click.confirm(f"Allow one {what} of this plan, for up to {max_cost:g} {quote.currency}?")):
        raise EarmarkError("Not approved.")
    answers.journal.ledger.grant(quote.plan, max_cost)
    click.echo(f"Approved one {what}, for up to {max_cost:g} {quote.currency}. Next: `{command}`.")


def show_drift_quote(check: "Check", answers: "Answers") -> None:
    from earmark.billing.forecast import Forecast
    from earmark.views.quote import quote_tables

    click.echo("To check for drift:")
    show(quote_tables(check.quote, answers.journal.ledger.totals(), Forecast({}, 0), check.planned.notices))


def clips_option(clips: int) -> str:
    return "" if clips == DRIFT_CLIPS else f" --clips {clips}"


def _next(quote: "Quote") -> str:
    return "earmark run" if quote.gated(retry_failed=False) else "earmark run --retry-failed"
