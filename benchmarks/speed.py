"""Earmark beside its baselines, each pair in one run on one machine.

python benchmarks/speed.py [exact] [rescore] [noop] [help] [whisper]

With no name it runs all but `whisper`, which takes some 25 minutes. `exact` needs `pip install werx`.
"""

import gzip
import json
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import jiwer
import polars as pl
from whisper_normalizer.english import EnglishTextNormalizer

import earmark
from earmark.analysis.comparison import Statistics
from earmark.config import scaffold
from earmark.schemas import MATERIAL
from earmark.scoring.table import score_table

DATA = Path(__file__).parents[2] / "shared/data"
TEXTS = DATA / "text/librispeech-clean-raw"
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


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


def transcripts(*, published):
    references = dict(line.split("\t") for line in (TEXTS / "references.tsv").read_text().splitlines())
    for name, row in json.loads((TEXTS / "expected.json").read_text()).items():
        if row["published_wer"] or not published:
            texts = json.loads(gzip.decompress((TEXTS / f"transcripts/librispeech-{name}.json.gz").read_bytes()))
            yield from ((name, clip, references[clip], text) for clip, text in texts.items())


def exact():
    """Real pairs after Whisper's normalizer, as a user of a plain scorer has them. The first recur, to make 100,000."""
    import werx

    normalize, pairs = EnglishTextNormalizer(), [pair[2:] for pair in transcripts(published=False)]
    normal = {text: " ".join(normalize(text).split()) for text in {text for pair in pairs for text in pair}}
    # Through JSON, so that equal texts are not one object.
    said, heard = json.loads(json.dumps([[normal[pair[side]] for pair in (2 * pairs)[:100_000]] for side in (0, 1)]))

    def split(result):
        return result.substitutions, result.deletions, result.insertions

    ours_s, ours = seconds(lambda: split(earmark.score(said, heard, "en", "exact")), 5)
    jiwer_s, theirs = seconds(lambda: split(jiwer.process_words(said, heard)), 3)
    assert ours == theirs
    report("exact, 100,000 pairs", ours_s, "jiwer", jiwer_s)
    report("exact, 100,000 pairs", ours_s, "werx", seconds(lambda: werx.analysis(said, heard), 5)[0])


def rescore():
    """All that `earmark rescore` computes: counts, CER, raw WER, entities, flags and intervals."""
    rows = [
        {"engine": name, "clip_id": clip, "reference": said, "hypothesis": heard, "speaker": clip.partition("-")[0]}
        | {"condition": "clean", "corpus": "librispeech", "language": "en"}
        for name, clip, said, heard in transcripts(published=True)
    ]
    table, normalize = pl.DataFrame(rows, schema=MATERIAL), EnglishTextNormalizer()

    def baseline():
        for run in table.partition_by("engine"):
            jiwer.wer(*(list(map(normalize, run[side])) for side in ("reference", "hypothesis")))

    ours_s = seconds(lambda: score_table(table, "v3", Statistics()))[0]
    report("v3, 27 systems", ours_s, "Whisper's normalizer and jiwer", seconds(baseline)[0])


def noop():
    with TemporaryDirectory() as scratch:
        ours, plain = Path(scratch, "ours"), Path(scratch, "plain")
        scaffold.init(ours)
        command("earmark", "run", folder=ours)()
        plain.mkdir()
        stages = {
            f"stage{at}": {"cmd": f"cp file{at} file{at + 1}", "deps": [f"file{at}"], "outs": [f"file{at + 1}"]}
            for at in range(5)
        }
        (plain / "dvc.yaml").write_text(json.dumps({"stages": stages}))
        (plain / "file0").write_text("text")
        for step in (["git", "init"], ["dvc", "init"], ["dvc", "config", "core.analytics", "false"]):
            command(*step, folder=plain)()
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
    benchmarks = {"exact": exact, "rescore": rescore, "noop": noop, "help": help_, "whisper": whisper}
    for name in sys.argv[1:] or list(benchmarks)[:-1]:
        benchmarks[name]()
