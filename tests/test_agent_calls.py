"""Scenarios, the caller and its transports. Whatever depends on time is tested on a clock that the test turns."""

import asyncio
import base64
import json
import math
import os
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from filelock import FileLock, Timeout
from providers import KEY, serving
from providers.sockets import proxy
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from earmark.agents.base import OwnAgent
from earmark.agents.caller import Caller
from earmark.agents.phone import Phone
from earmark.agents.playback import Playback
from earmark.agents.recording import Recording
from earmark.agents.script import Line, Patience, Script
from earmark.billing.quote import quote
from earmark.cli import agents as calling
from earmark.config import params
from earmark.config.study import load_study
from earmark.engines.faults import Fatal, Rejected, Transient, Unreachable
from earmark.engines.service import Call
from earmark.errors import Absent, BadInput
from earmark.settings import build
from earmark.store.journal import open_journal
from earmark.workspace import Workspace

RATE_HZ = 16_000
BRISK = {"answer_s": 10, "reply_s": 10, "quiet_s": 0.2, "after_filler_s": 0.2}


def tone(seconds, hz=500, rate_hz=RATE_HZ):
    return (8000 * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate_hz)) / rate_hz)).astype(np.int16)


def staged(*turns, length_s=1.0, greeting=False, rate_hz=RATE_HZ, **patience):
    """A script and its clip. Each turn is a purpose, or a purpose and its `after_s`. The room tone is a constant 7."""
    lines, parts = [], []
    for index, turn in enumerate(turns):
        purpose, after_s = turn if isinstance(turn, tuple) else (turn, None)
        start_s = index * (length_s + 0.5)
        lines.append(
            Line(purpose=purpose, sounds=[(start_s, start_s + length_s)], text="", speaker=None, after_s=after_s)
        )
        parts += [tone(length_s, rate_hz=rate_hz), np.full(rate_hz // 2, 7, np.int16)]
    pcm = np.concatenate([*parts, np.full(rate_hz, 7, np.int16)])
    room_tone = len(pcm) / rate_hz - 1, len(pcm) / rate_hz
    return Script(lines=lines, room_tone=room_tone, greeting=greeting, patience=Patience(**patience), repeat=1), pcm


def rehearsed(script, pcm, *sounds, expecting_until_s=0):
    """The caller, and all that it sent, after an agent that sounds for each (start_s, end_s)."""
    playback = Playback(RATE_HZ, math.ceil(script.longest_s * RATE_HZ), -50)
    caller, sent, due = Caller(script, pcm, RATE_HZ, playback), [], list(sounds)
    for chunk in caller.chunks():
        sent.append(chunk)
        caller.expecting = len(sent) / 50 < expecting_until_s
        if due and len(sent) == round(due[0][0] * 50):
            start_s, end_s = due.pop(0)
            playback.add(len(sent) * len(chunk), tone(end_s - start_s), "reply")
    return caller, np.concatenate(sent)


def starts(caller):
    return pytest.approx([turn.sounds[0][0] for turn in caller.turns], abs=0.021)


def test_early_audio_queues_late_audio_leaves_a_gap_and_a_clear_drops_the_rest():
    playback = Playback(10, 20, -50)
    playback.add(1, np.full(3, 1, np.int16), "a")
    playback.add(2, np.full(2, 2, np.int16), "a")
    playback.add(8, np.full(4, 3, np.int16), "a")
    playback.add(8, np.full(50, 4, np.int16), "b")
    assert playback.clear(10) == {"a": 2, "b": 50}
    playback.add(11, np.full(1, 5, np.int16), "c")
    assert playback.samples.tolist() == [0, 1, 1, 1, 2, 2, 0, 0, 3, 3, 0, 5] + [0] * 8
    played = [(event.at_s, event.reply, event.duration_s) for event in playback.played(20)]
    assert played == [(0.1, "a", 0.5), (0.8, "a", 0.2), (1.1, "c", 0.1)]


def test_the_caller_speaks_after_the_reply_and_sends_room_tone_in_between():
    caller, sent = rehearsed(*staged("speech", "speech"), (2, 6), (10, 14))
    assert (starts(caller), caller.ending, len(sent) / RATE_HZ) == ([0.5, 8], "done", pytest.approx(16, abs=0.021))
    assert (sent[8_000:24_000] == tone(1)).all()
    assert set(sent[:8_000]) == set(sent[24_000:128_000]) == {7}


def test_a_filler_and_a_pause_are_not_the_end_of_a_reply():
    caller, _ = rehearsed(*staged("speech", "speech"), (2, 3), (7, 11))
    assert starts(caller) == [0.5, 13]


def test_the_caller_waits_while_the_agent_says_that_more_is_to_come():
    caller, _ = rehearsed(*staged("speech", "speech"), (2, 6), expecting_until_s=12)
    assert starts(caller) == [0.5, 12]


@pytest.mark.parametrize(("sounds", "start_s"), [([(2, 9)], 2.8), ([(2, 2.5), (4, 9)], 4.02)])
def test_an_interruption_comes_its_time_after_the_first_sound_and_never_into_silence(sounds, start_s):
    caller, _ = rehearsed(*staged("speech", ("interruption", 0.8)), *sounds)
    assert starts(caller) == [0.5, start_s]


def test_the_rest_of_an_interrupted_reply_is_not_the_next_reply():
    caller, _ = rehearsed(*staged("speech", ("interruption", 1), "speech"), (2, 4.5), (12, 16))
    assert starts(caller) == [0.5, 3, 18]


def test_a_greeting_is_waited_for_and_a_backchannel_is_owed_no_reply():
    caller, _ = rehearsed(*staged(("backchannel", 1), greeting=True), (3, 4.5))
    assert (starts(caller), caller.ending) == ([4], "done")


@pytest.mark.parametrize(
    ("sounds", "ending", "lasted_s"), [([], "never-answered", 11.5), ([(2, 500)], "never-stopped", 32)]
)
def test_an_agent_that_never_answers_or_never_stops_ends_the_call(sounds, ending, lasted_s):
    caller, sent = rehearsed(*staged("speech", "speech"), *sounds)
    assert (caller.ending, len(caller.turns), len(sent) / RATE_HZ) == (ending, 1, pytest.approx(lasted_s, abs=0.05))


def test_the_slowest_agent_stays_within_the_length_that_was_priced():
    script, pcm = staged("speech", "speech", filler_s=60)
    caller, sent = rehearsed(script, pcm, (11.4, 41.3), (57.2, 87.1))
    assert caller.ending == "done"
    assert 92 < len(sent) / RATE_HZ < script.longest_s == 94.5


def test_replies_without_names_are_told_apart_and_a_sample_may_straddle_two_frames():
    phone, audio = Phone(*staged("speech"), RATE_HZ, "en", -50), tone(0.1).tobytes()
    phone.said("first")
    phone.play(audio[:801])
    phone.play(audio[801:])
    assert (phone._playback.samples[:1600] == tone(0.1)).all()
    phone.end_of_turn()
    phone.said("first, still")
    phone.clear()
    phone.end_of_turn()
    phone.said("second")
    phone.play(audio)
    named = [event.reply for event in phone._events if event.type in {"said", "audio", "cleared"}]
    assert named == ["reply-1"] * 5 + ["reply-2"] * 2


def scenarios(folder, text):
    (folder / "calls.yaml").write_text(text)
    corpus = build("corpora", {"kind": "scenarios", "path": "calls.yaml", "language": "en"}, "calls")
    return corpus.read(folder.joinpath, download=False)


def test_each_pause_and_repeat_is_a_call_whose_script_fits_its_audio(tmp_path):
    turns = '[{audio: "demo:06", pause_at_s: 2.45, pause_ms: [300, 900]}, {audio: "demo:15", purpose: unintelligible}]'
    clips = scenarios(tmp_path, f"fillers: [bear with me]\nscenarios:\n  slow: {{repeats: 2, turns: {turns}}}")
    assert [clip.clip_id for clip in clips] == ["slow-300ms-1", "slow-300ms-2", "slow-900ms-1", "slow-900ms-2"]
    assert len({clip.script for clip in clips}) == 4
    truth = json.loads(clips[0].truth)
    assert (truth["fillers"], truth["ask_again"], truth["answer_s"]) == (["bear with me"], [], 10)
    assert truth["lines"][0] == {"purpose": "speech", "pauses_ms": [300]}
    script, (samples, rate_hz) = Script.model_validate_json(clips[2].script), soundfile.read(clips[2].audio)
    paused, *garbled = script.lines
    assert (paused.speaker, paused.text[:14]) == ("cori", "The last ferry")
    assert paused.sounds[1][0] - paused.sounds[0][1] == pytest.approx(0.9)
    assert [(line.purpose, line.text) for line in garbled] == [("unintelligible", "")] * 2
    for start, end in ((round(a * rate_hz), round(b * rate_hz)) for line in script.lines for a, b in line.sounds):
        assert samples[start : start + 120].any()
        assert samples[end - 120 : end].any()
        samples[max(0, start - 2) : end + 2] = 0
    assert not samples.any()


def test_two_scenarios_that_are_alike_are_two_calls_and_changed_audio_is_built_again(tmp_path):
    text = "scenarios:\n  a: {turns: [{audio: hum.wav}]}\n  b: {turns: [{audio: hum.wav}]}"
    soundfile.write(tmp_path / "hum.wav", np.pad(tone(0.3), 4000), RATE_HZ)
    first, second = scenarios(tmp_path, text)
    assert (first.audio == second.audio, first.script == second.script) == (True, False)
    soundfile.write(tmp_path / "hum.wav", np.pad(tone(0.5), 4000), RATE_HZ)
    assert Script.model_validate_json(scenarios(tmp_path, text)[0].script).lines[0].end_s == pytest.approx(
        0.5, abs=0.02
    )


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        ("{audio: gone.wav}", "line 5: no audio at .*gone.wav. Correct the path"),
        ('{audio: "demo:01", puse_ms: 3}', "line 5: Unknown key 'puse_ms'. Did you mean 'pause_ms'"),
        ('{audio: "demo:01", pause_ms: 300}', "line 5: A pause needs its place"),
        ('{audio: "demo:01", purpose: interruption}', "line 5: after_ms goes with"),
        ('{audio: "demo:01", purpose: rude}', "line 5, purpose: Input should be 'speech'"),
        ('{audio: "demo:01", start_s: 1, purpose: read-back}', "line 5: .* Give the turn's `text`"),
        ('{audio: "demo:01", end_s: 60}', "line 5: .* ends at 3.41 s"),
        ('{audio: "demo:01", pause_at_s: 0.1, pause_ms: 300}', "line 5: .* holds no speech from 0 s to 0.1 s"),
        ('{audio: "demo:99"}', "line 5: Unknown clip 'demo:99'"),
        ("{audio: [", "is no valid YAML"),
        ("{audio: a.wav, text: 2026-13-45}", "is no valid YAML"),
    ],
)
def test_a_mistake_names_its_file_its_line_and_the_remedy(tmp_path, turn, message):
    with pytest.raises(BadInput, match=f"calls.yaml {message}") as refused:
        scenarios(tmp_path, f'scenarios:\n  one:\n    turns:\n      - {{audio: "demo:02"}}\n      - {turn}\n')
    assert not isinstance(refused.value, Absent)


@asynccontextmanager
async def server(handler, **options):
    async def quietly(socket):
        with suppress(ConnectionClosed):
            await handler(socket)

    async with serve(quietly, "127.0.0.1", 0, **options) as served:
        yield f"http://127.0.0.1:{served.sockets[0].getsockname()[1]}"


async def until_spoken(socket):
    """Until a tone has come and gone."""
    for loud in (True, False):
        while (np.frombuffer(await socket.recv(), "<i2").std() > 500) != loud:
            pass


async def polite(socket):
    await until_spoken(socket)
    for message in ({"type": "end-of-turn"}, {"type": "said", "text": "Hello."}, {"type": "mood"}, "no JSON"):
        await socket.send(json.dumps(message) if isinstance(message, dict) else message)
    await socket.send(tone(0.4, hz=700).tobytes())
    async for _ in socket:
        pass


async def call(engine, script, pcm, locate=Path):
    async with engine.connect(locate) as ask:
        return await ask(Call(pcm, engine.rate_hz, "en", None, None, set(), script.model_dump_json()))


def called(handler, staging, *, locate=Path, options=None, **settings):
    with serving(server(handler, **options or {})) as url:
        engine = build("engines", {"kind": "agent-pcm", "url": url, "revision": "1"} | settings, "agent")
        return asyncio.run(call(engine, *staging, locate))


def events(recording, kind):
    return [event for event in recording.events if event.type == kind]


@pytest.mark.slow
def test_a_pcm_call_keeps_both_sides_and_every_event():
    recording = Recording.of(called(polite, staged("speech", length_s=0.2, **BRISK)))
    (played,), (said,) = events(recording, "played"), events(recording, "said")
    assert (recording.ending, recording.turns[0].sounds) == ("done", [(0.5, 0.7)])
    assert (recording.agent[round(played.at_s * RATE_HZ) :][:6400] == tone(0.4, hz=700)).all()
    assert (said.text, said.reply, played.duration_s) == ("Hello.", played.reply, 0.4)
    assert 0.7 < events(recording, "end-of-turn")[0].at_s <= played.at_s
    assert [json.loads(event.text) for event in events(recording, "message")] == [{"type": "mood"}, "no JSON"]


@pytest.mark.slow
def test_an_agent_that_hangs_up_has_not_answered_and_one_that_breaks_is_a_fault():
    async def breaks(socket):
        await socket.close(1011)

    staging = staged("speech", length_s=0.1, answer_s=0.1)
    assert called(lambda socket: socket.recv(), staging)["ending"] == "never-answered"
    with pytest.raises(Transient, match="cut short"):
        called(breaks, staging)


@pytest.mark.parametrize(("status", "kind"), [(401, Fatal), (302, Fatal), (503, Transient)])
def test_a_refused_handshake_is_not_billed(status, kind):
    with pytest.raises(kind) as refused:
        called(polite, staged("speech"), options={"process_request": lambda socket, _: socket.respond(status, "no")})
    assert not refused.value.billed


@pytest.mark.parametrize("settings", [{"kind": "agent-pcm"}, {"kind": "agent-openai", "model": "m"}])
@pytest.mark.slow
def test_a_call_to_this_machine_passes_no_proxy(settings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    refusing = {"process_request": lambda socket, _: socket.respond(401, "the agent itself")}
    with serving(proxy()) as (environment, received):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(Fatal, match="the agent itself"):
            called(polite, staged("speech", rate_hz=24_000), options=refusing, rate_hz=24_000, **settings)
    assert received == []


def test_an_agent_that_is_down_or_a_clip_of_another_length_costs_nothing():
    script, pcm = staged("speech")
    with serving(server(polite)) as url:
        engine = build("engines", {"kind": "agent-pcm", "url": url, "revision": "1"}, "agent")
    for clip, kind in ((pcm, Unreachable), (pcm[:-8000], Rejected)):
        with pytest.raises(kind) as refused:
            asyncio.run(call(engine, script, clip))
        assert not refused.value.billed


@pytest.mark.slow
def test_a_listener_that_crashes_loses_no_call_and_one_that_cannot_load_makes_none(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(os.environ["PYTHONPATH"])
    words = iter([700, 2700])  # the toy recognizer writes "green" for one, and its process dies of the other

    async def greets(socket):
        await socket.send(tone(0.4, hz=next(words)).tobytes() + bytes(8000))
        async for _ in socket:
            pass

    async def run(url):
        settings = {"kind": "agent-pcm", "url": url, "revision": "1", "listener": {"kind": "tones", "model": "m"}}
        script, pcm = staged(("backchannel", 0.1), length_s=0.1, greeting=True, **BRISK)
        engine, made = (
            build("engines", settings, "a"),
            Call(pcm, RATE_HZ, "en", None, None, set(), script.model_dump_json()),
        )
        with pytest.raises(Fatal, match="listener does not load"):
            await call(engine, script, pcm, tmp_path.joinpath)
        (tmp_path / "m").write_text("red nothing\n")
        async with engine.connect(tmp_path.joinpath) as ask:
            return await ask(made), await ask(made)

    with serving(server(greets)) as url:
        heard, crashed = asyncio.run(run(url))
    assert "green" in events(Recording.of(heard), "heard")[0].text
    assert (crashed["ending"], "listener_error" in crashed, Recording.of(crashed).agent.any()) == ("done", True, True)


class Parrot(OwnAgent):
    async def talk(self, phone):
        heard = asyncio.Queue()

        async def listen():
            while True:
                phone.play(await heard.get())

        await phone.converse(heard.put, listen())
        raise OSError("The line would not close.")


@pytest.mark.slow
def test_a_class_of_ones_own_is_called_and_a_failure_after_the_end_loses_nothing():
    response = asyncio.run(
        call(Parrot(kind="parrot", revision="1"), *staged("speech", length_s=0.2, **BRISK | {"answer_s": 0.2}))
    )
    assert Recording.of(response).turns[0].sounds == [(0.5, 0.7)]
    assert events(Recording.of(response), "audio")


@pytest.mark.slow
def test_openai_is_configured_cleared_and_told_how_much_was_played(monkeypatch):
    from openai.types.realtime import RealtimeClientEvent
    from pydantic import TypeAdapter

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    got = {}

    async def realtime(socket):
        async def send(kind, **fields):
            await socket.send(json.dumps({"type": kind, **fields}))

        async def speak(item, seconds):
            audio = base64.b64encode(tone(seconds, rate_hz=24_000).tobytes()).decode()
            await send("response.output_audio.delta", item_id=item, delta=audio)

        speaking = False
        async for frame in socket:
            event = json.loads(frame)
            got[event["type"]], got["path"] = event, socket.request.path
            if event["type"] == "session.update":
                await send("session.updated")
            elif event["type"] == "response.create":
                await send("response.output_audio_transcript.delta", item_id="a", delta="Good ")
                await send("response.output_audio_transcript.delta", item_id="a", delta="day")
                await speak("a", 30)
            elif event["type"] == "conversation.item.truncate":
                await send("error", error={"type": "invalid_request_error", "event_id": event["event_id"]})
            elif (np.frombuffer(base64.b64decode(event["audio"]), "<i2").std() > 500) != speaking:
                speaking = not speaking
                await send(f"input_audio_buffer.speech_{'started' if speaking else 'stopped'}")
                await speak(*(("a", 1) if speaking else ("b", 0.2)))

    staging = staged(("interruption", 0.2), length_s=0.4, greeting=True, rate_hz=24_000, **BRISK)
    with serving(server(realtime)) as url:
        settings = {"kind": "agent-openai", "url": f"{url}/v1", "model": "m", "silence_duration_ms": 700}
        recording = Recording.of(asyncio.run(call(build("engines", settings, "agent"), *staging)))
    assert got.pop("path") == "/v1/realtime?model=m"
    assert len([TypeAdapter(RealtimeClientEvent).validate_python(event) for event in got.values()]) == 4
    detection = {"type": "server_vad", "create_response": True, "interrupt_response": True, "silence_duration_ms": 700}
    assert got["session.update"]["session"]["audio"]["input"]["turn_detection"] == detection
    cut, second = events(recording, "played")
    assert (cut.reply, second.reply, len(events(recording, "end-of-turn"))) == ("a", "b", 1)
    assert got["conversation.item.truncate"]["audio_end_ms"] == int(1000 * cut.duration_s)
    assert sum(event.duration_s for event in events(recording, "cleared")) == pytest.approx(31 - cut.duration_s)
    assert events(recording, "said")[-1].text == "Good day"


@pytest.fixture
def desk(bench):
    """A study of two calls that last at most 22.9 s each, at a dollar a second. Returns the calls that were made."""
    soundfile.write(bench.root / "hum.wav", np.pad(tone(0.2), 4000), RATE_HZ)
    written = {"patience": BRISK, "scenarios": {"hum": {"repeats": 2, "turns": [{"audio": "hum.wav"}]}}}
    (bench.root / "desk.yaml").write_text(json.dumps(written))
    calls = []

    async def counted(socket):
        calls.append(socket)
        await polite(socket)

    with serving(server(counted)) as url:
        price = {"amount": 1, "currency": "USD", "per_s": 1, "date": "2026-01-01"}
        study = {
            "conditions": {"clean": {"kind": "clean"}},
            "engines": {"ours": {"kind": "agent-pcm", "url": url, "revision": "1", "price": price}},
            "corpora": {"desk": {"kind": "scenarios", "path": "desk.yaml", "language": "en"}},
        }
        (bench.root / "conf/study/calls.yaml").write_text(f"# @package _global_\n{json.dumps(study)}")
        yield calls


@pytest.mark.slow
def test_a_call_is_approved_at_its_longest_counted_at_its_real_length_and_made_once(bench, desk, monkeypatch, tmp_path):
    bench.stages("plan", "prepare")
    assert "for about 46.00 USD" in bench.earmark("stage", "transcribe", status=1)
    with open_journal(bench.root / ".earmark") as journal:
        plan = quote(Workspace.find(), journal).plan
        journal.ledger.grant(plan, 45)
        assert "above the cap" in bench.earmark("stage", "transcribe", status=1)
        journal.ledger.grant(plan, 46)
    assert not desk
    bench.stages("transcribe", "score", "plan", "transcribe")
    answers = bench.with_responses("hypotheses/hypotheses")
    lasted_s = [len(Recording.of(json.loads(response)).caller) / RATE_HZ for response in answers["response"]]
    assert (len(desk), answers["duration_s"].to_list()) == (2, lasted_s)
    truth = json.loads(pl.read_parquet((bench.root / "data/scores/clips.parquet").read_bytes())["truth"][0])
    assert truth["lines"][0]["purpose"] == "speech"
    assert bench.run()["cost"] == bench.run()["spent"] == sum(map(math.ceil, lasted_s)) < 46

    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/elsewhere.db")
    bench.stages("report")
    client, (run,) = bench.mlflow(uri)
    sent = pl.read_parquet(Path(client.download_artifacts(run.info.run_id, "clips.parquet", tmp_path)).read_bytes())
    assert (run.data.metrics["never_answered"], "response" in sent, sent["call"].null_count()) == (0, False, 0)
    assert "is a corpus of agents" in bench.earmark("publish", "public", status=2)


def test_agents_and_recognizers_are_refused_each_others_corpora(bench, desk, earmark):
    table = "corpora.more={kind: table, path: calls/clips.tsv, language: en}"
    assert "ours is a voice agent, which takes only scenarios" in earmark("run", table, status=2)
    assert "takes no scenarios" in earmark("run", "engines.tones={kind: tones, model: model.txt}", status=2)
    assert "has no price" in earmark("run", "engines=openai-realtime-agent", status=2)


def test_agent_run_writes_a_study_and_selects_it(bench, desk, earmark, monkeypatch):
    monkeypatch.setattr(calling, "dvc_repro", lambda root: None)
    assert "has no scenarios" in earmark("agent", "run", "study=demo", status=2)
    arguments = [
        "agent",
        "run",
        "--scenarios",
        "desk.yaml",
        "--lang",
        "ro",
        "--url",
        "ws://127.0.0.1:9",
        "--revision",
        1,
    ]
    assert "needs all of" in earmark(*arguments[:6], status=2)
    earmark(*arguments)
    agent = load_study(bench.root / "conf", params.load(bench.root / "params.yaml").study).engines["agent"]
    assert (agent.url, agent.price) == ("http://127.0.0.1:9", "free")
    assert "earmark agent run study=desk" in earmark(*arguments, status=2)


def test_agent_run_keeps_other_runs_from_changing_the_study_until_dvc_ends(bench, desk, earmark, monkeypatch):
    def repro(root):
        with pytest.raises(Timeout):
            FileLock(root / ".earmark/run.lock").acquire(timeout=0)
        roots.append(root)

    roots = []
    monkeypatch.setattr(calling, "dvc_repro", repro)
    earmark("agent", "run", "study=calls")
    assert roots == [bench.root]
