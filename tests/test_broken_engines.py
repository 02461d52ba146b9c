"""A broken set-up stops the run and stores no failure. A clip's own failure is stored."""

import os
import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np
import pytest

from earmark.errors import EarmarkError
from earmark.runners.tasks import Task
from earmark.store.journal import Attempt


def stored(bench):
    with closing(sqlite3.connect(bench.root / ".earmark/journal.sqlite")) as journal:
        return [status for (status,) in journal.execute("SELECT status FROM attempts ORDER BY status")]


@pytest.fixture
def bench(bench):
    bench.edit("conf/study/calls.yaml", "kind: tones", "kind: troubled-tones")
    bench.edit("conf/config.yaml", "executor: inline", "executor: pool")
    bench.edit("params.yaml", "overrides: []", "overrides: [conditions=clean, compute.workers=1]")
    return bench


@pytest.mark.parametrize(
    ("how", "clips", "reason", "calls"), [("raises", 6, "libcublas.so.12", 5), ("dies", 1, "process died", 9)]
)
@pytest.mark.slow
def test_an_engine_that_fails_on_any_audio_stops_the_run_and_stores_nothing(bench, earmark, how, clips, reason, calls):
    bench.record([f"{word} cat" for word in "red green blue one two three".split()[:clips]])
    (bench.root / "broken").write_text(how)
    bench.stages("plan", "prepare")
    said = earmark("stage", "transcribe", status=1)
    assert (said.count(reason), "Fix its installation" in said, stored(bench)) == (1, True, [])
    assert len(Path(f"{os.environ['TONES_CALLS']}.broken").read_text().split()) == calls
    bench.remove("broken")
    bench.stages("transcribe")
    assert stored(bench) == ["answered"] * clips


@pytest.mark.slow
def test_a_working_engine_gets_no_extra_call_and_its_failures_on_the_only_remaining_clips_are_stored(bench):
    bench.record(["red boom", "red cat"])
    bench.stages("plan", "prepare", "transcribe")
    assert (stored(bench), bench.calls()) == (["answered", "failed"], 2)
    bench.record(["red boom", "red cat", "blue boom", "cat boom", "dog boom", "fox boom"])
    bench.stages("plan", "prepare", "transcribe")
    assert stored(bench) == ["answered", *["failed"] * 5]


GPU, HARD, ODD = "RuntimeError: no GPU", "RuntimeError: too hard", "KeyError: unknown audio"


@pytest.mark.parametrize(
    ("clips", "on_speech", "on_silence", "kept", "calls"),
    [
        ([HARD, HARD, None, HARD, HARD, HARD], GPU, GPU, 6, 6),
        ([HARD] * 5, None, GPU, 5, 6),
        ([HARD] * 5, ODD, None, 5, 7),
        ([HARD], ODD, ODD, 1, 3),
        ([HARD] * 4 + [None], ODD, ODD, 5, 7),
        ([GPU] * 99, GPU, GPU, 0, 5),
        ([GPU] * 99, GPU, None, 0, 34),
        ([f"{GPU} at {address}" for address in range(2)], GPU, GPU, 0, 4),
    ],
    ids=[
        "answers its third clip",
        "raises on silence",
        "takes no speech",
        "takes only its corpus, and fails on the last clip",
        "takes only its corpus, and answers late",
        "is broken",
        "is broken behind a voice detector",
        "is broken, with a message that varies",
    ],
)
def test_failures_are_kept_only_from_an_engine_that_works(clips, on_speech, on_silence, kept, calls):
    from earmark.runners.setup_check import ANY, Asked, SetupCheck

    asked, attempts = [], []

    def run(tasks, _setup):
        for task in tasks:
            asked.append(task)
            error = clips[int(task.key)] if task.key.isdigit() else on_speech if task.pcm.any() else on_silence
            yield Asked(task, Attempt(**dict.fromkeys(Attempt._fields) | {"key": task.key, "error": error}), ANY)

    tasks = [Task(str(index), np.ones(8, np.int16), 8_000, "ru", None) for index in range(len(clips))]
    with nullcontext() if kept else pytest.raises(EarmarkError, match="no GPU"):
        attempts.extend(SetupCheck(run).attempts(tasks))
    assert ([each.error for each in attempts], len(asked)) == (clips[:kept], calls)
    assert {(task.rate_hz, task.language) for task in asked} == {(8_000, "ru")}
