"""Reported latencies beside a loopback server's known delays, and the time that many streams take.

python benchmarks/streams.py [STREAMS] [CONCURRENCY]

The server speaks Deepgram's live protocol from another process. Each clip is ten seconds: silence, speech that starts
and ends abruptly, silence. The server finds those edges in the samples, and answers a set time after each.
"""

import asyncio
import contextlib
import multiprocessing
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from aiohttp import WSMsgType, web

from earmark import audio
from earmark.config import params, scaffold
from earmark.pipeline import plan
from earmark.pipeline.prepare import prepare
from earmark.pipeline.score import score
from earmark.pipeline.transcribe import transcribe
from earmark.workspace import Workspace

RATE_HZ, CLIP_S = 16_000, 10
DELAYS_MS = {"first_partial_ms": 300, "final_ms": 700}
DEMO = sorted((Path(scaffold.__file__).parent / "presets/demo").glob("*.flac"))
STUDY = """# @package _global_
defaults: [{{/conditions: [clean]}}, _self_]
engines:
  known: {{kind: deepgram-live, url: "http://127.0.0.1:{port}", price: free, concurrency: {concurrency}}}
corpora:
  clips: {{kind: table, path: clips.tsv, language: en}}
"""


async def listen(request):
    socket, heard, begun, last_sound = web.WebSocketResponse(compress=False), 0, False, None
    await socket.prepare(request)

    async def send(due, final):
        await asyncio.sleep(due - time.monotonic())
        results = {"type": "Results", "is_final": final, "channel": {"alternatives": [{"transcript": "words"}]}}
        await socket.send_json(results)

    async with asyncio.TaskGroup() as replies:
        async for frame in socket:
            if frame.type is not WSMsgType.BINARY:
                break
            arrived, samples = time.monotonic(), np.frombuffer(frame.data, "<i2")
            # A chunk arrives when its last sample has been spoken.
            spoken = arrived - (len(samples) - np.flatnonzero(samples)) / RATE_HZ
            if len(spoken) and not begun:
                begun = replies.create_task(send(spoken[0] + DELAYS_MS["first_partial_ms"] / 1000, False))
            last_sound, heard = (spoken[-1] if len(spoken) else last_sound), heard + len(samples)
            if last_sound and arrived - last_sound > 0.6:
                replies.create_task(send(last_sound + DELAYS_MS["final_ms"] / 1000, True))
                last_sound = None
    await socket.send_json({"type": "Metadata", "duration": heard / RATE_HZ})
    await socket.close()
    return socket


async def serve(ports):
    app = web.Application()
    app.add_routes([web.get("/v1/listen", listen)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    ports.put(runner.addresses[0][1])
    await asyncio.Event().wait()


def server(ports):
    asyncio.run(serve(ports))


def record(folder, count):
    for index in range(count):
        speech = audio.decode(DEMO[index % len(DEMO)])
        loud = np.flatnonzero(abs(speech) > 0.1)
        cut, lead = speech[loud[0] : loud[-1]][: 7 * RATE_HZ], RATE_HZ // 2 + 37 * index
        soundfile.write(folder / f"{index}.wav", np.pad(cut, (lead, CLIP_S * RATE_HZ - lead - len(cut))), RATE_HZ)
    (folder / "clips.tsv").write_text("audio\ttext\n" + "".join(f"{index}.wav\twords\n" for index in range(count)))


def main(count=100, concurrency=50):
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    context.Process(target=server, args=(ports,), daemon=True).start()
    os.environ["DEEPGRAM_API_KEY"] = "none"
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        workspace = Workspace(Path(scratch), Path(scratch))
        scaffold.init(workspace.root)
        record(workspace.root, count)
        (workspace.conf / "study/demo.yaml").write_text(STUDY.format(port=ports.get(), concurrency=concurrency))
        chosen = params.load(workspace.params)
        plan.write(plan.make(workspace, chosen), workspace)
        prepare(workspace)
        started = time.monotonic()
        transcribe(workspace)
        took_s = time.monotonic() - started
        result = score(workspace, chosen)
        run, clips = result.summary.row(0, named=True), result.clips
    ideal_s = CLIP_S * -(-count // concurrency)
    print(f"{count} streams, {concurrency} at once: {took_s:.1f} s, {took_s / ideal_s:.2f} times the audio's own pace")
    print(f"failed {run['failed']}, left out for a late client {run['timed_overloaded']}")
    for name, known in DELAYS_MS.items():
        print(
            f"{name}: known {known}, p50 {run[f'{name}_p50']:.1f}, p95 {run[f'{name}_p95']:.1f}, n {run[f'{name}_n']}, "
            f"worst clip off by {(clips[name] - known).abs().max():.1f}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
