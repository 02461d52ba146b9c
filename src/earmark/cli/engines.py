"""Commands that list the engines' presets, and try one."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli.output import show
from earmark.errors import BadInput, EarmarkError, printable
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from earmark.pipeline.engine_check import Check, Report

NAMES_A_KEY = re.compile(r"\+*([A-Z][A-Z\d_]*|(api_?)?key)=")


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print every field of each preset as JSON.")
@click.pass_context
def engines(context: click.Context, as_json: bool) -> None:
    """List the presets: mode, languages, price, what is installed, and whether the key is set."""
    if context.invoked_subcommand:
        if as_json:
            raise BadInput("--json goes with the list. Leave it out of a check.")
        return
    from earmark.config.engine_list import listed
    from earmark.views.engines import list_lines

    presets = listed(Workspace.here())
    as_text = json.dumps(list(map(asdict, presets)), indent=2, default=str) if as_json else None
    click.echo(as_text or "\n".join(list_lines(presets)))


@engines.command()
@click.argument("name")
@click.argument("settings", metavar="[SETTING=VALUE]...", nargs=-1)
@click.option("--yes", is_flag=True, help="Do not ask.")
def check(name: str, settings: tuple[str, ...], yes: bool) -> None:
    """Send one short demo clip to an engine, after showing what that costs.

    NAME is an engine of the current study, or a preset. Settings such as model=… or url=… hold for this check alone.
    """
    from earmark.config import consent
    from earmark.pipeline.engine_check import planned_check
    from earmark.pipeline.plan import variables_of
    from earmark.pipeline.transcribe import check_ready
    from earmark.views.quote import access_lines

    # The argument may be an API key, so the error does not quote it.
    if any("=" not in each or NAMES_A_KEY.match(each) for each in settings):
        raise BadInput(
            "A check takes one engine, and settings such as model=…. "
            "Export an API key in the environment; `earmark engines` names the variables."
        )
    workspace = Workspace.here()
    planned = planned_check(name, workspace, settings)
    place = workspace or Workspace(Path.cwd(), Path.cwd())
    programs = [each for each in consent.programs_of(planned.study, place) if each.role == "engine"]
    lacking = consent.lacking(workspace, programs) if workspace else programs
    show(access_lines(programs, lacking, variables_of(planned.study)))
    _show_plan(planned)
    check_ready(planned.engine)
    if lacking and not (yes or click.confirm("Allow this program to run here, with your rights?")):
        raise EarmarkError("Not approved. Nothing was run.")
    if not (yes or click.confirm(f"Send the clip to {name}?")):
        raise EarmarkError("Not approved. No audio was sent.")
    if workspace:
        consent.give(workspace, lacking)
    report = planned.run(workspace, lambda held: _show({"Created": f"{held}, at the provider"}))
    _show_report(planned, report)
    if report.error:
        raise EarmarkError(report.error)


def _show_plan(planned: "Check") -> None:
    from earmark import money
    from earmark.engines.service import Hosted, Notice, Service, price_of
    from earmark.views.quote import service_lines

    name, engine, quote = planned.name, planned.engine, planned.quote
    if isinstance(engine, Service):
        show(service_lines(name, engine, engine.notice() if isinstance(engine, Hosted) else Notice()))
    else:
        click.echo(f"{name} is a local engine. Its model is downloaded first if it is not here yet.")
    cost = money.shown(quote.estimate(retry_failed=False), quote.currency) if price_of(engine) else "no bill"
    click.echo(f"The check is one call, with a demo clip of {planned.duration_s:.1f} s in English. Estimate: {cost}.")


def _show_report(planned: "Check", report: "Report") -> None:
    from earmark import money

    lines: dict[str, str] = {}
    if report.text is not None:
        lines |= {"Reference": planned.reference, "Heard": report.text}
    if report.elapsed_s is not None:
        lines["Took"] = f"{report.elapsed_s:.2f} s"
    for currency, total, possibly in report.spent:
        lines["Cost"] = money.shown(total, currency) + (", which may not be billed" if possibly else "")
    if report.deleted:
        lines["Deleted"] = ", ".join(report.deleted)
    if report.held:
        lines["Not deleted"] = f"{', '.join(report.held)}. The provider still holds these; delete them there."
    elif not (report.deleted or report.error) and planned.quote.gated(retry_failed=False):
        lines["Deleted"] = "nothing, since the call left no upload or job that Earmark can delete"
    _show(lines)


def _show(lines: dict[str, str]) -> None:
    for title, text in lines.items():
        click.echo(printable(f"{title + ':':<13}{text}"))
