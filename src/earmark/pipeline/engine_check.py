"""`earmark engines check`: asking one engine for one demo clip.

The call has a temporary journal. So it is made every time, and the workspace's approval and answers stay as they are.
Only its cost goes into the workspace's ledger.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from earmark import audio, environment
from earmark.billing.budget import Budget
from earmark.billing.quote import Quote, check_priced, one_call
from earmark.config.engine_list import languages_of
from earmark.config.one_engine import study_of
from earmark.config.study import Study
from earmark.corpora.demo import FOLDER
from earmark.engines.base import Engine, Local
from earmark.engines.service import Service, price_of
from earmark.errors import BadInput
from earmark.runners.deleting import account_of
from earmark.runners.dispatch import Dispatcher
from earmark.runners.local import execute
from earmark.runners.recognition import Recognition
from earmark.runners.tasks import Task
from earmark.store.journal import Attempt, Journal, open_journal
from earmark.store.ledger import Ledger, NewCall
from earmark.tables import read_lines
from earmark.workspace import Locate, Workspace

# This sentence has no numbers, which engines write in different ways.
CLIP, LANGUAGE, KEY = "18.flac", "en", "0" * 32
TRY_AGAIN = "Check the engine's model and settings, or try again later."


@dataclass
class Report:
    text: str | None = None
    error: str | None = None  # with its remedy
    elapsed_s: float | None = None
    spent: list[tuple[str, float, float]] = field(default_factory=list)  # as `Ledger.totals` gives it
    deleted: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)  # what could not be deleted


@dataclass(frozen=True)
class Check:
    name: str
    engine: Engine
    study: Study
    task: Task
    reference: str
    quote: Quote

    @property
    def duration_s(self) -> float:
        return len(self.task.pcm) / self.task.rate_hz

    @environment.masking_errors()
    def run(self, workspace: Workspace | None, on_held: Callable[[str], object]) -> Report:
        """Make the call. Call this only once the user has agreed to its cost.

        `on_held` is told of each upload or job at once, since a killed check leaves no record of them.
        """
        report, engine = Report(), self.engine
        locate = (workspace or Workspace(Path.cwd(), Path.cwd())).locate
        weights = engine.weights(locate, download=True)
        _check_language(self.name, weights.languages)
        if isinstance(engine, Service):
            with TemporaryDirectory() as folder, open_journal(Path(folder)) as journal:
                journal.ledger.on_held = on_held
                with self._counted(workspace, journal.ledger):
                    self._dispatch(engine, locate, journal, report)
        else:
            assert isinstance(engine, Local)
            role = Recognition(engine, locate, engine.identity() | {"weights_sha256": weights.sha256})
            with closing(execute(role, [self.task], 1, self.study.execution())) as attempts:
                self._read(next(attempts), report)
        report.error = report.error and environment.hidden().in_message(report.error)
        return report

    @contextmanager
    def _counted(self, workspace: Workspace | None, own: Ledger) -> Iterator[None]:
        """Add the call to the workspace's total, under no approval. If the check is killed, it is possibly billed."""
        if not (workspace and (price := price_of(self.engine))):
            yield
            return
        expected = price.of(self.engine.longest_call_s(self.duration_s, None))
        with open_journal(workspace.state) as journal:
            ledger = journal.ledger
            call = ledger.open_call(NewCall(None, KEY, KEY, expected, price.currency, charge=0))
            try:
                yield
            finally:
                _, total, possibly = next(iter(own.totals()), (price.currency, 0, 0))
                ledger.reprice(call, total, charge=0)
                ledger.settle(call, "possibly" if possibly else "billed" if total else "no")

    def _dispatch(self, engine: Service, locate: Locate, journal: Journal, report: Report) -> None:
        ledger, account = journal.ledger, account_of(engine)
        ledger.grant(self.quote.plan, self.quote.estimate(retry_failed=False))
        budget = Budget(ledger, self.quote, retry_failed=False, remedy=TRY_AGAIN)
        journal.on_append, ledger.on_deleted = lambda attempt: self._read(attempt, report), report.deleted.append

        def send(*tasks: Task) -> str:
            return Dispatcher(self.name, engine, journal, budget).send(locate, iter(tasks), lambda: None)

        if reason := send(self.task):
            report.error = f"{self.name}: {reason}"
        # No later run will fetch a job that is unfinished, so give it up and delete it too.
        journal.erase([], [KEY])
        if ledger.held(account):
            send()
        report.spent, report.held = ledger.totals(), ledger.held(account)

    def _read(self, attempt: Attempt, report: Report) -> None:
        report.elapsed_s = attempt.elapsed_s
        if attempt.error or not attempt.response:
            report.error = f"{self.name}: {attempt.error}\n{TRY_AGAIN}"
            return
        report.text = self.engine.collected(attempt.response, in_pieces=False)
        if not report.text.strip():
            report.error = f"{self.name} answered, but heard no words in clear speech. Check its model and settings."


@environment.masking_errors()
def planned_check(name: str, workspace: Workspace | None, settings: Sequence[str]) -> Check:
    """Choose the clip and price the call. This asks no engine and downloads nothing."""
    study = study_of(name, workspace, settings)
    if len(study.engines) > 1:
        swept = min(key for point in study.points.values() for key in point.swept or ["step"])
        raise BadInput(f"{name} is a sweep of {len(study.engines)} engines, and a check asks one. Give one {swept}.")
    [engine] = study.engines.values()
    if not isinstance(engine, Engine) or engine.CONVERSES:
        raise BadInput(f"{name} takes no recording, so a demo clip cannot check it. Run a small study with it.")
    check_priced(name, engine)
    _check_language(name, languages_of(engine))
    if isinstance(engine, Service):
        engine.locale_of(LANGUAGE)
        engine = engine.model_copy(update={"attempts": 1})  # so that the cost that is shown holds
    pcm = audio.to_pcm(audio.decode(FOLDER / CLIP, study.rate_hz))
    if limit := engine.limit(duration_s := len(pcm) / study.rate_hz, study.rate_hz):
        raise BadInput(f"{name} takes {limit}, and the demo clip has {duration_s:.1f} s. Run a small study with it.")
    rows = (line.split("\t") for line in read_lines(FOLDER / "clips.tsv"))
    _, speaker, reference = next(row for row in rows if row[0] == CLIP)
    known = {"speaker": speaker, "language": LANGUAGE, "clip_id": Path(CLIP).stem}
    columns = {column: known.get(column, "") for column in engine.columns_read() or []}
    task = Task(KEY, pcm, study.rate_hz, LANGUAGE, None, 1, None, columns)
    quote = one_call(name, engine, duration_s, study.compute.currency, study.rates)
    return Check(name, engine, study, task, reference.strip(), quote)


def _check_language(name: str, languages: list[str] | None) -> None:
    if languages is not None and LANGUAGE not in languages:
        raise BadInput(
            f"{name} takes only {', '.join(languages)}, and every demo clip is in English. Try it on one clip of your "
            f"own: `earmark new trial --corpus FOLDER --lang {languages[0]} --engines {name} --clips 1`."
        )
