"""Each stage's time and peak memory as a study grows, and for one long recording.

python benchmarks/scale.py [--clips 10000] [--engines 1 10] [--hours 3]

A study has ten conditions. Its texts are real, and no engine runs: the rendered audio is a stub and the journal is
filled beforehand, so `prepare` and `transcribe` do all but render and ask. The runs take turns among the texts of 37
systems, so in a study of more runs than that, pairs recur and are scored once.
"""

import argparse
import gzip
import json
import subprocess
import sys
import time
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
import psutil
import soundfile

from earmark.audio import RATE_HZ
from earmark.billing.quote import quote
from earmark.config import scaffold
from earmark.io.digests import digest
from earmark.io.parquet import read_table
from earmark.schemas import ANSWERED, MEASURES, now
from earmark.store import shards
from earmark.store.journal import Attempt, open_journal
from earmark.workspace import PRESETS, Workspace

TEXTS = Path(__file__).parents[2] / "shared/data/text/librispeech-clean-raw"
SPEECH = PRESETS / "demo/01.flac"
CONDITIONS = {"clean": {"kind": "clean"}} | {f"quiet-{db}": {"kind": "gain", "gain_db": -db} for db in range(1, 10)}
LETTERS_PER_S = 14


def measured(root, *arguments):
    """Wall seconds, CPU seconds and peak resident MB of a Python process with its workers, sampled every 50 ms."""
    started, peak, used_s = time.perf_counter(), 0, {}
    with TemporaryFile("w+") as log:
        process = psutil.Popen([sys.executable, *arguments], cwd=root, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                used_s |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(log.read())
    return time.perf_counter() - started, sum(used_s.values()), peak / 1e6


def timed(root, name, label=None):
    wall_s, cpu_s, peak_mb = figures = measured(root, "-m", "earmark", "stage", name)
    print(f"  {label or name:12} {wall_s:7.1f} s {cpu_s:7.1f} s of CPU {peak_mb:6.0f} MB", flush=True)
    return {label or name: figures}


def start(root, engines, conditions, rows):
    scaffold.init(root)
    (root / "clips.tsv").write_text(
        "".join("\t".join(row) + "\n" for row in [("id", "audio", "text", "speaker"), *rows])
    )
    corpora = {"speech": {"kind": "table", "path": "clips.tsv", "language": "en"}}
    study = json.dumps({"engines": engines, "conditions": conditions, "corpora": corpora})
    (root / "conf/study/demo.yaml").write_text(f"# @package _global_\n{study}\n")


def texts(count):
    """By clip: its speaker, its reference and every system's text. A clip that recurs begins with another word."""
    references = dict(line.split("\t") for line in (TEXTS / "references.tsv").read_text().splitlines())
    systems = [json.loads(gzip.decompress(file.read_bytes())) for file in sorted(TEXTS.glob("transcripts/*.gz"))]
    names, openers = (
        list(references),
        ["", *(f"{word} " for word in dict.fromkeys(" ".join(references.values()).split()))],
    )
    clips = {}
    for index in range(count):
        name, opener = names[index % len(names)], openers[index // len(names)]
        heard = [opener + system.get(name, "") for system in systems]
        clips[f"clip-{index:07}"] = name.partition("-")[0], opener + references[name], heard
    return clips


def length_s(reference):
    return 1 + len(reference) // LETTERS_PER_S


def stub_audio(workspace, clips):
    rng, (_, flac) = np.random.default_rng(0), shards.member("", RATE_HZ, np.zeros(1_600, np.int16), {})

    def member(recipe, clip):
        known = dict(zip(MEASURES, rng.random(len(MEASURES)).round(3).tolist(), strict=True))
        known |= {"audio_sha256": digest(recipe), "duration_s": float(length_s(clips[clip][1]))}
        info = zipfile.ZipInfo(f"{recipe}.flac")
        info.comment = zlib.compress(json.dumps(known).encode())
        return info, flac

    workspace.audio.mkdir()
    for rows in read_table(workspace.plan / "recipes.parquet").partition_by("condition"):
        shards.write(workspace.audio, (member(*row) for row in rows["recipe", "clip_id"].rows()))


def attempt(key, text):
    """With a response in faster-whisper's shape: a segment for every twelve words."""
    words, noise = text.split(), -int(key[:12], 16) / 16**12
    segments = [
        {"id": at, "seek": 0, "start": at / 3, "end": at / 3 + 4, "text": " " + " ".join(words[at : at + 12])}
        | {"tokens": [zlib.crc32(word.encode()) % 50_000 for word in words[at : at + 12]], "avg_logprob": noise}
        | {"compression_ratio": 1 - noise, "no_speech_prob": noise**2, "words": None, "temperature": 0.0}
        for at in range(0, len(words), 12)
    ]
    response = json.dumps({"segments": segments})
    return Attempt(key[::-1], key, ANSWERED, response, None, 1 - noise, 0.5, None, None, "no engine", "here", now())


def fill_journal(workspace, clips):
    with open_journal(workspace.state) as journal:
        for engine, work in enumerate(quote(workspace, journal).engines):
            system = {name: 3 * engine + at for at, name in enumerate(CONDITIONS)}
            journal.add(
                attempt(key, (heard := clips[clip][2])[system[condition] % len(heard)])
                for key, condition, clip in work.rows["key", "condition", "clip_id"].sort("key").iter_rows()
            )


def study(root, clips, count):
    print(f"{len(clips) * len(CONDITIONS) * count:,} hypotheses", flush=True)
    engines = {f"engine-{at}": {"kind": "faster-whisper", "model": f"./model-{at}"} for at in range(count)}
    start(root, engines, CONDITIONS, [(name, f"audio/{name}.wav", said, who) for name, (who, said, _) in clips.items()])
    for engine in engines.values():
        (model := root / engine["model"]).mkdir()
        (model / "model.bin").write_text(model.name)
        (model / "tokenizer.json").write_text(json.dumps({"added_tokens": [{"content": "<|en|>", "id": 0}]}))
    (root / "audio").mkdir()
    speech, _ = soundfile.read(SPEECH, dtype="int16")
    for name, (_, said, _) in clips.items():
        if not (sound := root / f"audio/{length_s(said)}s.wav").exists():
            soundfile.write(sound, np.resize(speech, length_s(said) * RATE_HZ), RATE_HZ)
        (root / f"audio/{name}.wav").hardlink_to(sound)
    workspace, figures = Workspace(root, root), timed(root, "plan")
    stub_audio(workspace, clips)
    figures |= timed(root, "prepare")
    fill_journal(workspace, clips)
    for name in ("transcribe", "score", "report"):
        figures |= timed(root, name)
    # The first plan after a run compares the journal with what that run wrote.
    figures |= (
        timed(root, "plan", "next plan") | timed(root, "plan", "idle plan") | timed(root, "report", "idle report")
    )
    files = [path for path in (root / "data").rglob("*") if path.is_file()]
    print(f"  {len(files)} files under data/, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB", flush=True)
    return figures


def long_recording(root, hours):
    print(f"One recording of {hours:g} hours", flush=True)
    engine = {"kind": "command", "command": ["wc", "-c", "{input}"], "revision": "1"}
    start(root, {"count": engine}, {"clean": CONDITIONS["clean"]}, [("long", "long.wav", "a long talk", "one")])
    speech, rate_hz = soundfile.read(SPEECH, dtype="int16")
    with soundfile.SoundFile(root / "long.wav", "w", rate_hz, 1) as file:
        while file.frames < hours * 3600 * rate_hz:
            file.write(speech)
    for name in ("plan", "prepare", "transcribe"):
        timed(root, name)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clips", type=int, default=10_000)
    parser.add_argument("--engines", type=int, nargs="*", default=[1, 10], help="a study for each of these counts")
    parser.add_argument("--hours", type=float, default=3, help="0 leaves the long recording out")
    given = parser.parse_args()
    clips, found = texts(given.clips), []
    for count in given.engines:
        with TemporaryDirectory() as scratch:
            found.append(study(Path(scratch), clips, count))
    if len(found) > 1:
        print("The last study over the first")
        for name, first in found[0].items():
            wall, cpu, peak = np.divide(found[-1][name], first)
            print(f"  {name:12} {wall:7.1f} × {cpu:7.1f} × of CPU {peak:6.1f} × memory")
    if given.hours:
        with TemporaryDirectory() as scratch:
            long_recording(Path(scratch), given.hours)


if __name__ == "__main__":
    main()
