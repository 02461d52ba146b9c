"""Answers as they travel by git and DVC: files in data/answers/STUDY that never change, each with its own pointer.

The journal is the working copy. A file is read into it once, and whatever the files lack is sealed into a new one.
So a merge only adds files, and a pointer without its file shows that a pull is due.
"""

import queue
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import polars as pl
from filelock import FileLock

from earmark.errors import EarmarkError
from earmark.io.digests import file_digest
from earmark.io.files import remove, replacing, scratch_for
from earmark.io.parquet import Table, write_table
from earmark.store.journal import ATTEMPTS, Attempt, Journal, Use, open_journal
from earmark.store.pointers import Cache, differs_from_lock, locked_stages, pointer_of
from earmark.workspace import Workspace

SCHEMA = pl.Schema(ATTEMPTS | dict.fromkeys(["used_key", "clips", "since"], pl.String))
FILE_BYTES, ROW_BYTES = 64 << 20, 300
# During a run the newest file is replaced as answers arrive, until it has this size. That takes a tenth of the time.
DRAFT_BYTES, PAUSE_FACTOR = 2 << 20, 9
# Only format 2 has this dependency. Without it, dvc.lock is of a run whose answers are in data/hypotheses.
FORMAT_2_DEPENDENCY = "data/plan/imported.parquet"
UNPULLED = (
    "There are answers that have not been pulled, in {place}. Run `dvc pull`, so that they are not paid for again. "
    "If no remote has them, ask whoever ran the study to run `dvc push`, or delete {records}."
)

Used = tuple[Attempt, Use]


class Answers:
    def __init__(self, workspace: Workspace, journal: Journal) -> None:
        self.workspace, self.journal, self.folder = workspace, journal, workspace.answers

    @cached_property
    def cache(self) -> Cache:
        return Cache(self.workspace.home)

    def locked(self) -> FileLock:
        return FileLock(self.workspace.state / "answers.lock")

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*/*.parquet"))

    def absorb(self) -> None:
        """Read the files that the journal has not read yet."""
        with self.locked():
            for file in (file for file in self.files() if not self.journal.has_read(_name(file))):
                with self.journal.transaction():
                    for part in Table(file).parts():
                        uses = (Use(file.parent.name, *use) for use in part["used_key", "clips", "since"].rows())
                        self.journal.add(map(Attempt._make, part[ATTEMPTS.names()].rows()), uses, _name(file))

    def seal(self) -> None:
        """Make the folder hold every answer of each study that the workspace has, and none of any other study."""
        self.absorb()
        with self.locked():
            # A study may only have been renamed, so the pointers of files that were never pulled stay.
            unread = set(map(pointer_of, self._unread()))
            for folder in self.folder.glob("*/"):
                if folder.is_dir() and not self.workspace.has_study(folder.name):
                    inside = set(folder.iterdir())
                    for path in inside - unread if inside & unread else [folder]:
                        remove(path)
            for study in filter(self.workspace.has_study, self.journal.studies()):
                whole = [_name(file) for file in self._pointed(study) if file.exists()]
                for batch in _batches(self.journal.unsealed(study, whole)):
                    self._write(batch)
            # A file that was deleted may never have been pushed, so its answers have just been sealed again.
            for file in self._pointed("*"):
                if not file.exists() and self.journal.has_read(_name(file)):
                    pointer_of(file).unlink()
        self.absorb()

    @contextmanager
    def sealing(self, study: str) -> Iterator[None]:
        """Seal each attempt soon after it is stored, so that even a run that is killed leaves it ready for a push."""
        uses, arrived = {use.key: use for use in self.journal.uses(study)}, queue.SimpleQueue[Attempt | None]()
        stop, cache = threading.Event(), self.cache

        def follow() -> None:
            draft: list[Used] = []
            file = None
            # After an error, such as a full disk, the `seal` below tries again and reports it.
            # On Ctrl-C, polars raises KeyboardInterrupt in this thread too.
            with suppress(OSError, EarmarkError, KeyboardInterrupt):
                while first := arrived.get():
                    new = filter(None, [first, *(arrived.get() for _ in range(arrived.qsize()))])
                    draft += [(attempt, uses[attempt.key.partition(":")[0]]) for attempt in new]
                    with self.locked():
                        started, replaced, file = time.monotonic(), file, self._write(draft)
                        if replaced:
                            cache.discard(replaced)
                    if sum(map(_size, draft)) > DRAFT_BYTES:
                        draft, file = [], None
                    if stop.wait(PAUSE_FACTOR * (time.monotonic() - started)) and arrived.empty():
                        return

        thread = threading.Thread(target=follow, daemon=True)
        self.journal.on_append = arrived.put
        thread.start()
        try:
            yield
        finally:
            stop.set()
            arrived.put(None)
            thread.join()
            self.seal()

    def unpulled(self) -> str | None:
        """Return a warning if git records answers that this machine has never had."""
        if absent := self._unread():
            place = f"{len(absent)} files such as {absent[0].relative_to(self.workspace.home).as_posix()}"
            return UNPULLED.format(place=place, records="their .dvc files")
        stage = locked_stages(self.workspace.root).get("transcribe", {})
        needs = {each["path"] for each in stage.get("deps", [])}
        if not needs or FORMAT_2_DEPENDENCY in needs:
            return None
        if not self.journal.has_note(pulled := f"pulled {stage['outs'][0]['md5']}"):
            if differs_from_lock(self.workspace.root, "transcribe", "data/hypotheses"):
                return UNPULLED.format(place="data/hypotheses", records="dvc.lock")
            self.journal.note(pulled)
        return None

    def _unread(self) -> list[Path]:
        return [file for file in self._pointed("*") if not (file.exists() or self.journal.has_read(_name(file)))]

    def _pointed(self, study: str) -> list[Path]:
        pointers = self.folder.glob("*/*.parquet.dvc")
        return sorted(each.with_suffix("") for each in pointers if study in {"*", each.parent.name})

    def _write(self, used: list[Used]) -> Path:
        folder = self.folder / used[0][1].study
        if not (ignore := self.folder / ".gitignore").exists():
            with replacing(ignore) as scratch:
                scratch.write_bytes(b"*.parquet\n")
        table = pl.DataFrame([(*attempt, *use[1:]) for attempt, use in used], SCHEMA, orient="row")
        with scratch_for(folder / "answers") as scratch:
            # git refuses to check out a pointer over an untracked one, so two branches must never make the same name.
            write_table(table, scratch, earmark_nonce=uuid.uuid4().hex)
            file = scratch.replace(folder / f"{file_digest(scratch)[:16]}.parquet")
        self.cache.track(file)
        return file


@contextmanager
def open_answers(workspace: Workspace) -> Iterator[Answers]:
    """Open the journal, with whatever a pull or a checkout has brought."""
    with open_journal(workspace.state, temporary=workspace.temporary) as journal:
        answers = Answers(workspace, journal)
        answers.absorb()
        yield answers


def with_responses(rows: pl.DataFrame, workspace: Workspace | None) -> pl.DataFrame:
    """Add the column `response`. It is null where neither the journal nor a table of format 1 has one."""
    found: dict[str, str | None] = {}
    if workspace:
        with open_answers(workspace) as answers:
            found = answers.journal.responses(rows["attempt"].drop_nulls().unique().to_list())
    stored = rows.get_column("response", default=pl.Series([None] * len(rows), dtype=pl.String))
    return rows.with_columns(
        response=pl.Series(list(map(found.get, rows["attempt"])), dtype=pl.String).fill_null(stored)
    )


def _name(file: Path) -> str:
    return f"{file.parent.name}/{file.name}"


def _size(used: Used) -> int:
    return ROW_BYTES + len(used[0].response or "")


def _batches(used: Iterable[Used]) -> Iterator[list[Used]]:
    batch, size = [], 0
    for each in used:
        batch.append(each)
        if (size := size + _size(each)) > FILE_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
