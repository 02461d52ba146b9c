"""Does a study recover the times of an agent whose times are known?

    python benchmarks/agents.py [--voice SPEECH.flac]

The agent runs in another process. It finds the caller by matching the clips that it knows will be played, so its
times hold under noise and owe nothing to Earmark's detectors. Exits with 1 if any time is off by more than 30 ms.
"""

import argparse
import asyncio
import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import soundfile
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from earmark.audio import RATE_HZ, decode, to_pcm
from earmark.config import scaffold
from earmark.corpora.demo import FOLDER

TOLERANCE_MS = 30
AGENTS = {
    # It sends each part of a reply whole, and stops by clearing the buffer.
    "burst": {"end_of_turn_ms": 310, "first_sound_ms": 455, "answer_ms": 1735, "stop_ms": 385},
    # It streams at real pace, with a hiss in its silence, and stops by sending only that.
    "paced": {"end_of_turn_ms": 586, "first_sound_ms": 1235, "answer_ms": 2667, "stop_ms": 640},
}
TURNS = ["15", "12", "17"]
SCENARIOS = f"""
patience: {{quiet_s: 0.6, after_filler_s: 2, filler_s: 1}}
scenarios:
  known:
    repeats: 2
    turns:
      - {{audio: "demo:{TURNS[0]}"}}
      - {{audio: "demo:{TURNS[1]}", purpose: interruption, after_ms: 2000}}
      - {{audio: "demo:{TURNS[2]}"}}
"""
FILLER, ANSWER = "One moment.", "One moment. Here is what I found for you."
FRAME, CHUNK, PATTERN = RATE_HZ // 200, RATE_HZ // 50, RATE_HZ // 4
HISS_DBFS, LEAD_S = -56, 0.15


def levels_db(samples):
    power = np.square(samples[: len(samples) // FRAME * FRAME]).reshape(-1, FRAME).mean(axis=1)
    return 10 * np.log10(power / power.max() + 1e-12)


def trimmed(samples, below_db=35):
    sound = np.flatnonzero(levels_db(samples) > -below_db)
    return samples[sound[0] * FRAME : (sound[-1] + 1) * FRAME]


def voice_of(file):
    """A filler and an answer. The answer begins as recorded, and then has no gap in which a stop would go unheard."""
    speech = trimmed(decode(file), below_db=30)
    speech = 0.5 * speech / np.abs(speech).max()
    keep = (levels_db(speech) > -22) | (np.arange(len(speech) // FRAME) < 40)
    answer = speech.reshape(-1, FRAME)[keep].ravel()
    return answer[: RATE_HZ // 2], np.resize(answer, int(2.5 * RATE_HZ))


async def turns_heard(socket, expected):
    """The times of each turn's first and last sound, soon after the first."""
    recent, count, zero, best, place = np.zeros(PATTERN + CHUNK, np.float32), 0, np.inf, 0, 0
    async for frame in socket:
        recent, count = np.concatenate([recent[CHUNK:], np.frombuffer(frame, "<i2")]), count + CHUNK
        zero = min(zero, time.monotonic() - count / RATE_HZ)
        if not expected:
            continue
        pattern = expected[0][:PATTERN]
        fit = np.correlate(recent, pattern) / (np.linalg.norm(pattern) * np.linalg.norm(recent) + 1e-9)
        if fit.max() > best:
            best, place = fit.max(), count - len(recent) + fit.argmax()
        elif best > 0.6:
            yield zero + place / RATE_HZ, zero + (place + len(expected.pop(0))) / RATE_HZ
            best = 0


class Call:
    def __init__(self, socket, filler, speech, hiss):
        self.socket, self.hiss, self.voice = socket, hiss, np.zeros(len(hiss))
        self.parts = [("first_sound_ms", FILLER, filler), ("answer_ms", ANSWER, speech)]
        name = socket.request.path.strip("/")
        self.paced, self.known_s = name == "paced", {key: ms / 1000 for key, ms in AGENTS[name].items()}

    async def send(self, due, message):
        if (wait_s := due - time.monotonic()) > 0:
            await asyncio.sleep(wait_s)
        await self.socket.send(json.dumps(message) if isinstance(message, dict) else to_pcm(message).tobytes())

    async def stream(self):
        self.began = time.monotonic()
        for at in range(0, len(self.voice), CHUNK):
            await self.send(0, self.voice[at : at + CHUNK] + self.hiss[at : at + CHUNK])
            if (wait_s := self.began + at / RATE_HZ - LEAD_S - time.monotonic()) > 0:
                await asyncio.sleep(wait_s)

    def voice_from(self, due):
        return self.voice[round((due - self.began) * RATE_HZ) :]

    async def reply(self, number, start, end):
        if self.paced:
            self.voice_from(start + self.known_s["stop_ms"])[:] = 0
        else:
            await self.send(start + self.known_s["stop_ms"], {"type": "clear"})
        await self.send(end + self.known_s["end_of_turn_ms"], {"type": "end-of-turn"})
        await self.send(0, {"type": "reply", "id": number})
        for key, text, samples in self.parts:
            due = end + self.known_s[key]
            if self.paced:
                self.voice_from(due)[: len(samples)] = samples
            else:
                await self.send(due, samples)
            await self.send(due, {"type": "said", "text": text})


def agent(voice, ports):
    parts, expected = voice_of(voice), [trimmed(decode(FOLDER / f"{name}.flac")) for name in TURNS]
    hiss = np.random.default_rng(0).normal(0, 10 ** (HISS_DBFS / 20), 120 * RATE_HZ)

    async def answer(socket):
        call = Call(socket, *parts, hiss)
        await socket.recv()  # the caller is listening by now
        tasks = [asyncio.create_task(call.stream())] if call.paced else []
        with suppress(ConnectionClosed):
            async for start, end in turns_heard(socket, list(expected)):
                tasks.append(asyncio.create_task(call.reply(len(tasks), start, end)))
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def run():
        async with serve(answer, "127.0.0.1", 0, compression=None) as server:
            ports.put(server.sockets[0].getsockname()[1])
            await server.serve_forever()

    asyncio.run(run())


def measured(folder, port):
    scaffold.init(folder)
    others = [trimmed(decode(FOLDER / f"{number:02}.flac")) for number in range(1, 9)]
    soundfile.write(folder / "babble.wav", sum(np.resize(each, 30 * RATE_HZ) for each in others) / 8, RATE_HZ)
    soundfile.write(folder / "white.wav", np.random.default_rng(1).normal(0, 0.1, 30 * RATE_HZ), RATE_HZ)
    (folder / "known.yaml").write_text(SCENARIOS)
    settings = {"kind": "agent-pcm", "revision": "1", "price": "free", "concurrency": 6}
    noises = {f"{name}-5db": {"kind": "noise", "source": f"{name}.wav", "snr_db": 5} for name in ("white", "babble")}
    study = {
        "engines": {name: settings | {"url": f"http://127.0.0.1:{port}/{name}"} for name in AGENTS},
        "conditions": {"clean": {"kind": "clean"}} | noises,
        "corpora": {"known": {"kind": "scenarios", "path": "known.yaml", "language": "en"}},
    }
    (folder / "conf/study/demo.yaml").write_text(f"# @package _global_\n{json.dumps(study)}")
    for stage in ("plan", "prepare", "transcribe", "score"):
        subprocess.run([sys.executable, "-m", "earmark", "stage", stage], cwd=folder, check=True, stdout=sys.stderr)
    return pl.read_parquet(folder / "data/scores/clips.parquet")


def report(clips):
    print("| Agent | Condition | Measure | n | Known, ms | Median, ms | Worst error, ms |\n" + "|---" * 7 + "|")
    passed = True
    for (name, condition), calls in clips.group_by("engine", "condition", maintain_order=True):
        turns = [turn for call in calls["call"].drop_nulls() for turn in json.loads(call)["turns"]]
        for measure, known in AGENTS[name].items():
            found = np.array([turn[measure] for turn in turns if turn[measure] is not None] or [np.nan])
            count, worst = np.isfinite(found).sum(), max(found - known, key=abs)
            passed &= count == len(calls) * (1 if measure == "stop_ms" else len(TURNS)) and abs(worst) <= TOLERANCE_MS
            print(f"| {name} | {condition} | {measure} | {count} | {known} | {np.median(found):.0f} | {worst:+.0f} |")
    verdict = "Every time is" if passed else "NOT every time is"
    print(
        f"\n{verdict} recovered within {TOLERANCE_MS} ms. The client was at most {clips['lag_ms'].max():.0f} ms late."
    )
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--voice", type=Path, default=FOLDER / "05.flac", help="Speech for the agent to reply with.")
    ports = multiprocessing.Queue()
    process = multiprocessing.Process(target=agent, args=(parser.parse_args().voice, ports), daemon=True)
    process.start()
    with tempfile.TemporaryDirectory() as folder:
        return report(measured(Path(folder), ports.get(timeout=60)))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
