"""Earmark beside its baselines, each pair as whole processes in one run on one machine.

python benchmarks/speed.py [ten] [one] [seven] [exact] [noop] [help] [whisper]

With no name it runs all but `whisper`, which takes some 25 minutes.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import sysconfig
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from commands import idle_pipeline

from earmark.config import scaffold

DATA = Path(__file__).parents[2] / "shared/data"
TEXTS = DATA / "text/librispeech-clean-raw"
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

# The weakest of the systems that answered every clip. They agree least, so they share the fewest pairs.
SYSTEMS = "whisper-tiny whisper-base whisper-small soniox whisper-medium deepgram-nova-3 gemini-2.5-flash".split()
NORMALIZER_AND_JIWER = """
import json, sys, jiwer
from whisper_normalizer.english import EnglishTextNormalizer

normalize, rates = EnglishTextNormalizer(), []
said = dict(line.split("\\t") for line in open("references.tsv").read().splitlines())
for file in sys.argv[1:]:
    heard = json.load(open(file))
    rates.append(jiwer.wer([normalize(text) for text in said.values()], [normalize(heard[clip]) for clip in said]))
print(rates)
"""
COUNTING = """
import json, time
{}
said, heard = json.load(open("pairs.json"))
started, found = time.perf_counter(), count(said, heard)
print([time.perf_counter() - started, found.wer, found.substitutions, found.deletions, found.insertions])
"""
COUNTERS = [
    "from earmark import score; count = lambda said, heard: score(said, heard, 'en', 'exact')",
    "from jiwer import process_words as count",
]


def seconds(work, repeats=1):
    """The best wall time, and the last result."""
    times = []
    for _ in range(repeats):
        started, result = time.perf_counter(), work()
        times.append(time.perf_counter() - started)
    return min(times), result


def command(*arguments, folder=None):
    return lambda: subprocess.run(arguments, cwd=folder, check=True, capture_output=True)


def report(work, ours_s, baseline, theirs_s):
    print(f"{work}: {ours_s:.3f} s; {baseline}: {theirs_s:.3f} s; {theirs_s / ours_s:.2f} times as fast", flush=True)


def in_turns(ours, theirs, repeats):
    """Each command's best wall time and its outputs. They take turns, so that a change in load affects both."""
    runs = [[seconds(each) for each in (ours, theirs)] for _ in range(repeats)]
    return [(min(time for time, _ in side), [done.stdout for _, done in side]) for side in zip(*runs, strict=True)]


def references():
    return dict(line.split("\t") for line in (TEXTS / "references.tsv").read_text().splitlines())


def hypotheses(system):
    return json.loads(gzip.decompress((TEXTS / f"transcripts/librispeech-{system}.json.gz").read_bytes()))


def score(systems, repeats, clips=None):
    """`earmark score` with its defaults. The script's WER must equal Earmark's under `whisper-english`."""
    said = dict(list(references().items())[:clips])
    with TemporaryDirectory() as scratch:
        Path(scratch, "references.tsv").write_text("".join(f"{clip}\t{text}\n" for clip, text in said.items()))
        files = [f"{system}.json" for system in systems]
        for system, file in zip(systems, files, strict=True):
            Path(scratch, file).write_text(json.dumps({c: text for c, text in hypotheses(system).items() if c in said}))
        ours = ["earmark", "score", "--lang", "en", "--ref", "references.tsv"]
        script = command(sys.executable, "-c", NORMALIZER_AND_JIWER, *files, folder=scratch)
        (ours_s, _), (theirs_s, rates) = in_turns(command(*ours, *files, folder=scratch), script, repeats)
        alike = command(*ours, files[0], "--methodology", "whisper-english", "--json", folder=scratch)()
    assert json.loads(alike.stdout)["systems"][systems[0]]["wer"] == json.loads(rates[0])[0]
    report(f"earmark score, {len(systems)} x {len(said):,} clips", ours_s, "Whisper's normalizer and jiwer", theirs_s)


def exact(count=20_000):
    """Distinct real pairs, in lower case and without punctuation. There are 16,000, so some also come swapped."""
    said, systems = references(), json.loads((TEXTS / "expected.json").read_text())
    heard = ((clip, text) for system in systems for clip, text in hypotheses(system).items())
    real = [(said[clip], re.sub(r"[.,?!]", "", text.lower()).strip()) for clip, text in heard]
    swapped = [(second, first) for first, second in dict.fromkeys(real) if second]
    pairs = list(dict.fromkeys(real + swapped))[:count]
    with TemporaryDirectory() as scratch:
        Path(scratch, "pairs.json").write_text(json.dumps(list(zip(*pairs, strict=True))))
        programs = (command(sys.executable, "-c", COUNTING.format(each), folder=scratch) for each in COUNTERS)
        (ours_s, ours), (theirs_s, theirs) = in_turns(*programs, 5)
    (ours_call_s, *ours), (theirs_call_s, *theirs) = (min(map(json.loads, side)) for side in (ours, theirs))
    assert ours == theirs
    work = f"earmark.score, exact, {len(pairs):,} pairs at {ours[0]:.1%} WER"
    report(f"{work}, whole process", ours_s, "jiwer.process_words", theirs_s)
    report(f"{work}, the call alone", ours_call_s, "jiwer.process_words", theirs_call_s)


def noop():
    with TemporaryDirectory() as scratch:
        ours, plain = Path(scratch, "ours"), Path(scratch, "plain")
        scaffold.init(ours)
        command("earmark", "run", folder=ours)()
        idle_pipeline(plain)
        ours_s, plain_s = (seconds(command("dvc", "repro", folder=folder), 6)[0] for folder in (ours, plain))
    report("dvc repro of the demo, nothing to do", ours_s, "five plain stages", plain_s)


def help_():
    polars_s = seconds(command(sys.executable, "-c", "import polars"), 10)[0]
    report("earmark --help", seconds(command("earmark", "--help"), 10)[0], "import polars", polars_s)


def whisper(model="whisper-small", every=24):
    """The stress test from nothing but the model. The plain loops decode one recording for each condition."""
    import ctranslate2
    from faster_whisper import WhisperModel

    from earmark.audio import from_pcm
    from earmark.engines.whisper_weights import converted
    from earmark.io.digests import seed_from
    from earmark.store import shards

    weights = converted(f"openai/{model}", "main", Path, download=True)[0]
    noise = [f"noise.street={DATA}/audio/noise/street", f"noise.restaurant={DATA}/audio/noise/cafe"]
    study = ["study=stresstest", f"engines={model}", f"corpora.librispeech.path={DATA}/audio/librispeech", *noise]
    with TemporaryDirectory() as scratch:
        scaffold.init(root := Path(scratch))
        ours_s = seconds(command("earmark", "run", *study, folder=root))[0]
        clips = pl.read_parquet(root / "data/scores/clips.parquet").sort("condition", "clip_id")
        # A shifting choice of clips, so that each condition gives another.
        sample = clips.filter((pl.int_range(pl.len()) + pl.col("condition").rank("dense")) % every == 0)
        stored = shards.contents(root / "data/rendered")
        audio = [next(shards.read(root / "data/rendered" / stored[each]["shard"], [each])) for each in sample["recipe"]]
    engine_s = clips["compute_s"].sum()
    print(
        f"outside the engine: {ours_s - engine_s:.1f} s, {ours_s / engine_s - 1:.1%} of its {engine_s:.1f} s",
        flush=True,
    )
    plain = WhisperModel(str(weights), device="cpu", compute_type="float32")

    def loop(**options):
        for pcm, checksum in zip(audio, sample["audio_sha256"], strict=True):
            ctranslate2.set_random_seed(seed_from(checksum))
            yield "".join(segment.text for segment in plain.transcribe(from_pcm(pcm), **options)[0]).strip()

    for name, options in (("defaults", {}), ("language named", {"language": "en"})):
        loop_s, texts = seconds(lambda options=options: list(loop(**options)))
        same = (sample["hypothesis"] == pl.Series(texts)).sum()
        # By the share of the engine's time that these recordings took in the pipeline.
        scaled_s = loop_s * engine_s / sample["compute_s"].sum()
        report("cold stress test", ours_s, f"loop with {name} ({same} of {len(texts)} texts the same)", scaled_s)


if __name__ == "__main__":
    benchmarks = {
        "ten": partial(score, SYSTEMS[:1], repeats=5, clips=10),
        "one": partial(score, SYSTEMS[:1], repeats=3),
        "seven": partial(score, SYSTEMS, repeats=2),
        "exact": exact,
        "noop": noop,
        "help": help_,
        "whisper": whisper,
    }
    for name in sys.argv[1:] or list(benchmarks)[:-1]:
        benchmarks[name]()
