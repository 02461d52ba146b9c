"""Plans, approvals and the cap, through the commands, with a loopback server that counts what it is sent."""

import asyncio
import json
import multiprocessing
import random
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, asynccontextmanager, closing

import numpy as np
import polars as pl
import pytest
from aiohttp import web
from conftest import SENTENCES
from providers import KEY, Script, serving
from providers.openai import files
from providers.sockets import http_port
from scripted import without_dvc
from tones import WORDS

from earmark import money
from earmark.audio import pcm_digest
from earmark.cli import money as commands
from earmark.pipeline.transcribe import transcribe
from earmark.runners import dispatch
from earmark.workspace import Workspace

# Every clip is under a second long, so a call costs a dollar.
STUDY = """# @package _global_
defaults:
  - /engines: [openai-whisper-1]
  - /conditions: [clean]
  - _self_
engines:
  openai-whisper-1:
    price: {amount: 60, per_s: 60, step_s: 1, currency: USD}
    concurrency: 1
corpora:
  calls: {kind: table, path: calls/clips.tsv, language: en}
"""
ENGINE = "engines.openai-whisper-1"


@asynccontextmanager
async def provider(script, delay_s):
    route = files(script)

    async def slowly(request):
        reply = await route.handler(request)
        await asyncio.sleep(delay_s)
        return reply

    async with http_port([web.post(route.path, slowly)]) as url:
        yield f"{url}/v1"


@pytest.fixture
def paid(bench, monkeypatch):
    """Starts the server, and returns its script. `plan` and `approve` run their stages without DVC."""
    (bench.root / "conf/study/calls.yaml").write_text(STUDY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(dispatch, "BACK_OFF_S", 0.01)

    monkeypatch.setattr(commands, "dvc_repro_here", without_dvc)
    with ExitStack() as stack:

        def start(*acts, delay_s=0):
            script = Script(*acts)
            monkeypatch.setenv("OPENAI_BASE_URL", stack.enter_context(serving(provider(script, delay_s))))
            return script

        yield start


def approve(earmark, cap, status=0):
    return earmark("approve", "--max-cost", cap, "--yes", status=status)


@pytest.mark.parametrize(
    ("terms", "duration_s", "cost"),
    [
        ({"amount": 0.1626, "per_s": 15, "step_s": 15}, 15, 0.1626),
        ({"amount": 0.1626, "per_s": 15, "step_s": 15}, 15.01, 0.3252),
        ({"amount": 0.1515, "per_s": 15, "minimum_s": 15}, 2, 0.1515),
        ({"amount": 0.1515, "per_s": 15, "minimum_s": 15}, 19.2, 0.202),
        ({"amount": 6, "per_s": 60, "step_s": 0.1}, 0.3, 0.03),
    ],
)
def test_a_call_costs_what_the_providers_rounding_says(terms, duration_s, cost):
    assert money.Price(currency="RUB", date="2026-11-01", **terms).of(duration_s) == pytest.approx(cost)


def test_the_amount_shown_is_enough_as_a_cap():
    assert [money.shown(each, "USD") for each in (0, 0.000123, 0.07, 1.001)] == [
        "0.00 USD",
        "0.00013 USD",
        "0.070 USD",
        "1.01 USD",
    ]


@pytest.mark.slow
def test_a_paid_study_through_dvc_from_refusal_to_mlflow_leaves_no_key(bench, paid):
    server = paid("server-error", "answer", "bad-audio", "error-in-200", "error-in-200", "error-in-200", "bad-key")
    assert "earmark approve --max-cost" in bench.shell("dvc", "repro", status=255)
    assert not server.calls
    assert "Estimate: 6.00 USD" in bench.shell("earmark", "approve", "--max-cost", "12", "--yes")
    said = bench.shell("dvc", "repro", status=255)
    assert "bad-key for Bearer [key]" in said
    said += bench.shell("dvc", "repro")
    run = bench.run()
    assert (run["clips"], run["failed"], run["cost"], run["currency"]) == (4, 2, 4, "USD")
    assert (run["spent"], run["possibly_spent"]) == (
        sum(call.act not in {"bad-audio", "bad-key"} for call in server.calls),
        run["spent"] - 4,
    )
    logged = bench.mlflow()[1][0].data
    assert (logged.metrics["spent"], logged.params["price.amount"]) == (run["spent"], "60.0")
    assert logged.metrics["cost_per_audio_hour"] == pytest.approx(3600 * 4 / run["audio_s"])
    assert KEY not in said
    for file in filter(lambda path: path.is_file(), bench.root.rglob("*")):
        content = file.read_bytes()
        assert KEY.encode() not in (
            pl.read_parquet(content).write_json().encode() if content[:4] == b"PAR1" else content
        )


@pytest.mark.slow
def test_the_plan_shows_what_is_cached_what_is_left_and_where_audio_goes(bench, paid, earmark):
    paid()
    approve(earmark, 6)
    bench.stages("transcribe")
    bench.record([*SENTENCES, "red " * 11])
    said = earmark("plan", "compute.currency=rub", "rates.RUB.per_usd=80")
    assert ["openai-whisper-1", "batch", "6", "1", "0.0", "160.00", "RUB", "0"] in map(str.split, said.splitlines())
    assert "sends to http://127.0.0.1:" in said
    assert "1 USD = 80 RUB, as of 2026-07-29" in said
    assert "has spent 6.00 USD" in said
    assert "openai-whisper-1: time about " in said
    assert "Not approved" in said


@pytest.mark.slow
def test_no_price_no_rate_and_no_key_are_refused_before_any_call(bench, paid, earmark, monkeypatch):
    server = paid()
    assert "has no price" in earmark("plan", f"{ENGINE}.price=null", status=2)
    assert "no exchange rate for EUR" in earmark("plan", "compute.currency=EUR", status=2)
    approve(earmark, 6)
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "OPENAI_API_KEY is not set" in earmark("stage", "transcribe", status=2)
    assert not server.calls


def test_a_key_in_the_config_is_refused_and_not_repeated(bench, paid, earmark):
    paid()
    for override in (f"{ENGINE}.prompt=${{oc.env:OPENAI_API_KEY}}", f"{ENGINE}.api_key={KEY}"):
        said = earmark("plan", override, status=2)
        assert "holds the value of OPENAI_API_KEY" in said
        assert KEY not in said


@pytest.mark.slow
def test_audio_past_a_limit_is_refused_at_planning(bench, paid, earmark):
    paid()
    bench.record(["red " * 8000, "blue cat"])
    assert "clip 0 under clean: openai-whisper-1 takes at most 25 MB" in earmark("plan", status=2)


def test_an_estimate_above_the_cap_approves_nothing(bench, paid, earmark):
    paid()
    assert "above the cap" in approve(earmark, 5.99, status=1)
    assert "must be an amount" in approve(earmark, "nan", status=2)
    assert "Nobody has approved" in earmark("stage", "transcribe", status=1)


@pytest.mark.parametrize(
    "change",
    [f"{ENGINE}.prompt=cats", f"{ENGINE}.price.amount=30", f"{ENGINE}.key_variable=OTHER", "corpora.calls.clips=3"],
)
@pytest.mark.slow
def test_a_changed_plan_needs_a_new_approval(bench, paid, earmark, change):
    server = paid()
    approve(earmark, 100)
    earmark("plan", change)
    assert "for another plan" in earmark("stage", "transcribe", status=1)
    assert not server.calls


@pytest.mark.slow
def test_a_finished_run_has_used_its_approval_and_recovery_asks_only_for_failures(bench, paid, earmark, monkeypatch):
    server = paid("answer", "bad-audio")
    approve(earmark, 100)
    bench.stages("transcribe", "transcribe")
    monkeypatch.setenv("EARMARK_RETRY_FAILED", "1")
    assert "has been used" in earmark("stage", "transcribe", status=1)
    assert "earmark run --retry-failed" in approve(earmark, 1)
    with monkeypatch.context() as plain:
        plain.delenv("EARMARK_RETRY_FAILED")
        bench.stages("transcribe")
    bench.stages("transcribe", "score")
    assert (len(server.calls), server.calls[-1].pcm, bench.run()["clips"]) == (7, server.calls[1].pcm, 6)


@pytest.mark.slow
def test_the_cap_counts_possibly_billed_retries_under_concurrency(bench, paid, earmark):
    server = paid(*["server-error", "drop"] * 2)
    earmark("plan", f"{ENGINE}.concurrency=6")
    approve(earmark, 8)
    assert "could pass the cap" in earmark("stage", "transcribe", status=1)
    assert "could pass the cap" in earmark("stage", "transcribe", status=1)
    assert len(server.calls) <= 8
    assert "too little for the rest" in earmark("plan")
    approve(earmark, 6)
    bench.stages("transcribe", "score")
    assert (len(server.calls), bench.run()["spent"], bench.run()["cost"]) == (10, 10, 6)
    earmark("plan", f"{ENGINE}.price=free")
    bench.stages("transcribe", "score")
    assert (bench.run()["spent"], bench.run()["cost"]) == (10, None)


@pytest.mark.slow
def test_a_reply_that_reports_more_than_was_counted_is_what_is_spent(bench, paid, earmark):
    paid().usage = {"type": "duration", "seconds": 2}
    approve(earmark, 12)
    bench.stages("transcribe", "score")
    assert (bench.run()["cost"], bench.run()["spent"], bench.run()["possibly_spent"]) == (6, 12, 0)


@pytest.mark.slow
def test_a_price_that_the_first_reply_disproves_stops_the_run_within_its_cap(bench, paid, earmark):
    server = paid()
    server.usage = {"type": "duration", "seconds": 5}
    earmark("plan", f"{ENGINE}.concurrency=6")
    approve(earmark, 10)
    said = earmark("stage", "transcribe", status=1)
    assert "report 5 times the cost that its price gave. At that rate the rest would cost 25.00 USD" in said
    assert "has been used" in earmark("stage", "transcribe", status=1)
    assert len(server.calls) == 1
    approve(earmark, 25)
    bench.stages("transcribe", "score")
    assert (len(server.calls), bench.run()["spent"]) == (6, 30)


@pytest.mark.slow
def test_text_cut_at_the_limit_of_tokens_fails_once_and_is_billed_by_its_tokens(bench, paid, earmark):
    server = paid()
    server.usage = {"type": "tokens", "input_tokens": 400_000, "output_tokens": 2000}
    bench.record(SENTENCES[:1])
    earmark("plan", f"{ENGINE}.model=gpt-4o-transcribe")
    approve(earmark, 5)
    bench.stages("transcribe")
    (row,) = pl.read_parquet((bench.root / "data/hypotheses/hypotheses.parquet").read_bytes()).iter_rows(named=True)
    assert (row["status"], row["hypothesis"], len(server.calls)) == ("failed", None, 1)
    assert json.loads(row["bill"]) == {"USD": [pytest.approx(1.02), 0]}


@pytest.mark.slow
def test_a_provider_that_fails_every_clip_does_not_eat_the_cap(bench, paid, earmark, monkeypatch):
    monkeypatch.setattr(dispatch, "FAILED_CLIPS_IN_A_ROW", 2)
    server = paid(*["server-error"] * 18)
    approve(earmark, 100)
    assert "2 clips in a row failed" in earmark("stage", "transcribe", status=1)
    assert len(server.calls) == 6


@pytest.mark.slow
def test_a_second_take_stands_beside_the_first(bench, paid, earmark):
    server = paid(*["answer"] * 6, *["empty"] * 6)
    for takes in (1, 2):
        earmark("plan", f"{ENGINE}.takes={takes}")
        approve(earmark, 6)
        bench.stages("transcribe", "score")
    texts = bench.table("clips").group_by("engine").agg((pl.col("hypothesis") != "").sum()).sort("engine").rows()
    assert (texts, len(server.calls)) == ([("openai-whisper-1", 6), ("openai-whisper-1-take-2", 0)], 12)


@pytest.mark.slow
def test_the_same_audio_under_two_names_is_paid_and_counted_once(bench, paid, earmark):
    server = paid()
    earmark("plan", "conditions.same.kind=clean")
    approve(earmark, 6)
    bench.stages("transcribe", "score")
    assert (len(server.calls), bench.table("summary").select("cost", "spent").rows()) == (6, [(6, 6), (6, 0)])


@pytest.mark.slow
def test_each_piece_of_a_cut_clip_is_priced_and_kept(bench, paid, earmark):
    server = paid("answer", "bad-key")
    bench.record(SENTENCES[:1])
    assert "Estimate: 2.00 USD" in earmark("plan", "conditions=halves")
    approve(earmark, 2)
    earmark("stage", "transcribe", status=1)
    assert "Estimate: 1.00 USD" in earmark("plan")
    bench.stages("transcribe", "score")
    assert (len(server.calls), bench.run("halves")["cost"], bench.run("halves")["spent"]) == (3, 2, 2)


@pytest.mark.slow
def test_only_a_free_server_on_this_machine_needs_no_approval(bench, paid, earmark):
    paid()
    assert "Nothing needs an approval" in earmark("plan", f"{ENGINE}.price=free")
    bench.stages("transcribe", "score")
    assert (bench.run()["cost"], bench.run()["spent"]) == (None, None)
    # Planning sends nothing.
    assert "Not approved" in earmark("plan", f"{ENGINE}.url=https://asr.example.invalid/v1")


@pytest.mark.slow
def test_a_colleague_needs_no_key_and_no_approval(bench, paid, earmark, monkeypatch):
    server = paid()
    approve(earmark, 6)
    bench.stages("transcribe")
    bench.remove(".earmark")
    monkeypatch.delenv("OPENAI_API_KEY")
    bench.stages()
    assert (len(server.calls), bench.run()["spent"]) == (6, 6)


@pytest.mark.parametrize(
    ("command", "stop"), [(["stage", "transcribe"], signal.SIGINT), (["run"], signal.SIGKILL)], ids=["ctrl-c", "kill"]
)
@pytest.mark.slow
def test_stopping_a_run_ends_the_spending_and_keeps_the_calls_in_flight(bench, paid, earmark, command, stop):
    server = paid(delay_s=0.5)
    approve(earmark, 6)
    run = subprocess.Popen(["earmark", *command], stderr=subprocess.PIPE, text=True)
    while not server.calls and run.poll() is None:
        time.sleep(0.01)
    run.send_signal(stop)
    assert "Interrupted. Run again to resume." in run.communicate()[1]
    assert len(server.calls) < 6
    bench.stages("transcribe")
    assert len(server.calls) == 6


@pytest.mark.slow
def test_fifty_kills_and_two_runs_at_once_repeat_no_stored_answer_and_keep_the_cap(bench, paid, earmark):
    server, rng, cap = paid(delay_s=0.03), random.Random(0), 500
    bench.record([f"{a} {b} {c}" for a in WORDS[:10] for b in WORDS[:10] for c in WORDS[:3]])
    earmark("plan", f"{ENGINE}.concurrency=3")
    approve(earmark, cap)
    context = multiprocessing.get_context("forkserver")
    # Importing takes longer than the runs do.
    context.set_forkserver_preload(["pytest", "earmark.pipeline.transcribe", "earmark.engines.openai", "httpx2"])

    def start():
        run = context.Process(target=transcribe, args=(Workspace(bench.root, bench.root),))
        run.start()
        return run

    stored = []  # how many calls the server had counted, and the keys answered by then
    for _ in range(50):
        before, run = len(server.calls), start()
        while len(server.calls) == before and run.is_alive():
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.07))
        run.kill()
        run.join()
        assert run.exitcode == -signal.SIGKILL
        with closing(sqlite3.connect(bench.root / ".earmark/journal.sqlite")) as journal:
            stored.append((len(server.calls), {key for (key,) in journal.execute("SELECT key FROM attempts")}))
    both = [start(), start()]
    assert [run.join() or run.exitcode for run in both] == [0, 0]
    bench.stages("score")
    key_of = dict(bench.table("clips").select("audio_sha256", "key").rows())
    asked = [key_of[pcm_digest(np.frombuffer(call.pcm, "<i2"), 16_000)] for call in server.calls if call.pcm]
    lost = len(server.calls) - len(asked)  # uploads that a kill cut off
    assert all(keys.isdisjoint(asked[count:]) for count, keys in stored)
    assert max(Counter(asked[stored[-1][0] - lost + 3 :]).values()) == 1
    assert bench.run()["clips"] == 300 < len(server.calls) <= bench.run()["spent"] <= cap
