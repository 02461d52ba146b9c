"""`earmark rescore` beside an idle DVC pipeline, and the time and peak memory of each command at several sizes.

python benchmarks/commands.py [ratio] [table] [--clips 40 1000] [--calls 2] [--repeats 3]

A study has two engines under four conditions, so 40 clips give 320 answers. The ratio is taken at the first size.
The texts are real: LibriSpeech for clips, and Earnings-21 for whole calls. The audio is the demo's speech, repeated to
each text's length. The engines are toys: a shell prints one of three real systems' texts, by the audio's checksum.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import time
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryDirectory

import earnings
import jiwer
import numpy as np
import polars as pl
import soundfile
from scale import SPEECH, length_s, measured, texts

from earmark import methodologies
from earmark.config import scaffold

CONDITIONS = ["clean", "telephone", "quiet", "packet-loss"]
# The columns of clips.csv from which each engine takes its texts.
ENGINES = {"first": ["heard_0", "heard_1", "heard_2"], "second": ["heard_3", "heard_4", "heard_5"]}
TOY = 'shift $((1 + $(cksum < "$1" | cut -d " " -f 1) % 3)); printf %s "$1"'
EVALUATE = f"""
import earmark, zlib
def toy(columns):
    return lambda request: request.columns[columns[zlib.crc32(request.samples) % 3]]
earmark.evaluate({{name: toy(columns) for name, columns in {ENGINES}.items()}}, "clips.csv", "en", {CONDITIONS})
"""
os.environ["DVC_NO_ANALYTICS"] = "1"


def earmark(root, *arguments):
    return measured(root, "-m", "earmark", *arguments)


def short_clips(count):
    """Spread a few clips over the corpus, so that they have many speakers."""
    clips = list(texts(max(count, 2_600)).values())
    return clips[:: len(clips) // count][:count]


def whole_calls(count):
    references, systems = earnings.calls()
    return [(f"call-{at}", references[at], [heard[at] for heard in systems.values()]) for at in range(count)]


def write_corpus(root, clips):
    (root / "audio").mkdir()
    speech, rate_hz = soundfile.read(SPEECH, dtype="int16")
    with (root / "clips.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "audio", "text", "speaker", *(f"heard_{at}" for at in range(6))])
        for at, (speaker, said, heard) in enumerate(clips):
            name = f"clip-{at}"
            samples = np.resize(np.roll(speech, at), length_s(said) * rate_hz)
            soundfile.write(root / f"audio/{name}.flac", samples, rate_hz)
            table.writerow([name, f"audio/{name}.flac", said, speaker, *heard[-6:]])


def start(root, clips):
    """Make a workspace with the study, and return the figures of `earmark new`."""
    scaffold.init(root)
    write_corpus(root, clips)
    figures = earmark(root, "new", "speech", "--corpus", "clips.csv", "--lang", "en")
    engines = {
        name: {"kind": "command", "command": ["sh", "-c", TOY, "sh", "{input}", *(f"{{{each}}}" for each in columns)]}
        | {"revision": "1", "concurrency": 2}
        for name, columns in ENGINES.items()
    }
    corpus = {"kind": "table", "path": "clips.csv", "language": "en", "licence": "CC-BY-4.0", "origin": "LibriSpeech"}
    study = {"defaults": [{"/conditions": CONDITIONS}, "_self_"], "engines": engines, "corpora": {"speech": corpus}}
    (root / "conf/study/speech.yaml").write_text(f"# @package _global_\n{json.dumps(study)}\n")
    return figures


def seconds(root, *arguments):
    """Wall and CPU seconds of a Python process with its children. Sampling its memory would slow it down."""
    before, started = os.times(), time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=root, check=True, capture_output=True)
    return time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])


def idle_pipeline(root):
    root.mkdir()
    stages = {
        f"stage{at}": {"cmd": f"cp file{at} file{at + 1}", "deps": [f"file{at}"], "outs": [f"file{at + 1}"]}
        for at in range(5)
    }
    (root / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    (root / "file0").write_text("text")
    subprocess.run(["git", "init"], cwd=root, check=True, capture_output=True)
    for command in ("init", "repro"):
        seconds(root, "-m", "dvc", command)


def check_rescored(root):
    """Require that the scores are under v2, and that jiwer counts the same errors in the texts that v2 gives."""
    clips, v2 = pl.read_parquet(root / "data/scores/clips.parquet"), methodologies.load("v2", "en")
    assert set(clips["methodology"]) == {"v2"}
    said, heard = zip(*starmap(v2.normalized, clips["reference", "hypothesis"].rows()), strict=True)
    theirs = jiwer.process_words(list(map(" ".join, said)), list(map(" ".join, heard)))
    assert clips["errors"].sum() == theirs.substitutions + theirs.deletions + theirs.insertions
    return len(clips)


def ratio(scratch, count, repeats):
    ours, saved, plain = scratch / "ours", scratch / "saved", scratch / "plain"
    start(ours, short_clips(count))
    earmark(ours, "run")
    idle_pipeline(plain)
    ours.rename(saved)
    rescoring, idling = [], []
    for _ in range(repeats):
        # Start from a copy each time, or DVC's run cache and MLflow would have the new scores already.
        shutil.copytree(saved, ours)
        rescoring.append(seconds(ours, "-m", "earmark", "rescore", "--methodology", "v2"))
        idling += [seconds(plain, "-m", "dvc", "repro") for _ in range(2)]
        answers = check_rescored(ours)
        shutil.rmtree(ours)
    (ours_s, our_cpu_s), (plain_s, plain_cpu_s) = np.min(rescoring, axis=0), np.min(idling, axis=0)
    print(
        f"earmark rescore, {answers:,} answers: {ours_s:.2f} s; an idle DVC pipeline of five stages: {plain_s:.2f} s; "
        f"{ours_s / plain_s:.1f} times as long, and {our_cpu_s / plain_cpu_s:.1f} times the CPU time",
        flush=True,
    )


def commands(root, clips):
    """Run each command once, in the order in which a user would."""
    figures = {"new": start(root, clips)}
    for name, options in {
        "plan": [],
        "run": [],
        "rescore": ["--methodology", "v2"],
        "compare": [],
        "report": [],
        "publish": ["bundle"],
        "review export": ["sheet.csv", "--audit"],
    }.items():
        figures[name] = earmark(root, *name.split(), *options)
    figures["earmark.load"] = measured(root, "-c", "import earmark; earmark.load('.').summary")
    figures["earmark.evaluate"] = measured(root, "-c", EVALUATE)
    figures["forget"] = earmark(root, "forget", "--clip", "clip-0", "--yes")
    return figures


def table(scratch, studies):
    sizes = [commands(scratch / f"study-{at}", clips) for at, clips in enumerate(studies)]
    hours = (sum(length_s(said) for _, said, _ in clips) / 3600 for clips in studies)
    titles = [f"{len(clips):,} recordings, {each:.1f} hours" for clips, each in zip(studies, hours, strict=True)]
    print(f"| Command | {' | '.join(titles)} |\n|---|{'---|' * len(titles)}")
    for name in sizes[0]:
        cells = [f"{wall_s:.1f} s, {peak_mb:,.0f} MB" for wall_s, _, peak_mb in (size[name] for size in sizes)]
        print(f"| `{name}` | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="ratio | table", help="both by default")
    parser.add_argument("--clips", type=int, nargs="*", default=[40, 1_000], help="a study for each of these counts")
    parser.add_argument(
        "--calls", type=int, nargs="*", default=[2], help="the same for whole calls, of which there are 11"
    )
    parser.add_argument("--repeats", type=int, default=3, help="the ratio is of the best of this many")
    given = parser.parse_args()
    if not (parts := set(given.parts) or {"ratio", "table"}) <= {"ratio", "table"}:
        parser.error("The parts are `ratio` and `table`.")
    with TemporaryDirectory() as scratch:
        if "ratio" in parts:
            ratio(Path(scratch), given.clips[0], given.repeats)
        if "table" in parts:
            table(Path(scratch), [*map(short_clips, given.clips), *map(whole_calls, given.calls)])


if __name__ == "__main__":
    main()
