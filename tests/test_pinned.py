"""What must never move: the identities, keys, rendered audio and signatures of each release.

If a test here fails, users would pay again for answers that they have, or their bundles would stop verifying. Fix the
code. A release adds its new presets and methodologies to `pinned.json`, and changes no entry.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile

from earmark import methodologies
from earmark.config.study import PRESETS, load_study
from earmark.io.digests import digest
from earmark.store.keys import hypothesis_key

PINNED = json.loads(Path(__file__).with_name("pinned.json").read_text())
NOISES = ["street", "restaurant", "babble", "music", "rooms"]
STUDY = """# @package _global_
engines:
  tones: {kind: tones, model: model.txt, takes: 2}
  script: {kind: command, command: [sh, asr.sh, "{input}"], files: [asr.sh, model.txt]}
conditions:
  copied: {kind: command, command: [sh, copy.sh, "{input}", "{output}"], files: [copy.sh], revision: one}
  backwards: {kind: backwards}
  pairs: {kind: join, clips: 2}
  chained: {kind: chain, steps: [street-0db, telephone]}
corpora:
  calls: {kind: table, path: calls/clips.tsv, language: en}
  demo: {kind: demo, language: en, clips: 2}
"""


@pytest.fixture
def pinned_bench(bench, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    (bench.root / "noise").mkdir()
    for seed, name in enumerate(["b.wav", "a.wav"]):
        noise = np.random.default_rng(seed).integers(-3000, 3000, 40_000).astype(np.int16)
        soundfile.write(bench.root / "noise" / name, noise, 16_000)
    (bench.root / "asr.sh").write_text("echo red cat\n")
    (bench.root / "copy.sh").write_text('cp "$1" "$2"\n')
    (bench.root / "conf/study/calls.yaml").write_text(STUDY + "noise:\n" + "".join(f"  {n}: noise\n" for n in NOISES))
    return bench


def identities(bench, group, names):
    study = load_study(bench.root / "conf", "calls", [f"{group}={','.join(names)}"])
    return {name: digest(each.identity()) for name, each in getattr(study, group).items()}


def choose(bench, *overrides):
    bench.edit("params.yaml", "overrides: []", f"overrides: {json.dumps(overrides)}")


def rendered(bench, conditions):
    choose(bench, "~corpora.calls", f"conditions={','.join(conditions)}")
    bench.stages("plan", "prepare")
    renders = pl.read_parquet((bench.root / "data/renders/current.parquet").read_bytes())
    columns = "condition", "clip_id", "recipe", "audio_sha256", "cuts"
    found = {}
    for condition, *clip in renders.select(columns).sort(columns).rows():
        found.setdefault(condition, []).append(clip)
    return found


def keys(bench):
    choose(bench, "~corpora.demo", "conditions=clean,halves,pairs")
    bench.stages("plan", "prepare", "transcribe")
    hypotheses = pl.read_parquet((bench.root / "data/hypotheses/hypotheses.parquet").read_bytes())
    return {" ".join(run): key for *run, key in hypotheses.select("engine", "condition", "clip_id", "key").rows()}


@pytest.mark.parametrize("group", ["engines", "conditions"])
@pytest.mark.slow
def test_every_preset_keeps_its_identity(pinned_bench, group):
    assert PINNED[group].keys() <= {file.stem for file in (PRESETS / group).glob("*.yaml")}
    assert identities(pinned_bench, group, PINNED[group]) == PINNED[group]


@pytest.mark.slow
def test_every_condition_keeps_its_recipes_and_samples(pinned_bench):
    found, pinned = rendered(pinned_bench, PINNED["rendered"]), dict(PINNED["rendered"])
    # RNNoise's samples depend on the make of the CPU, so only its recipes are pinned.
    assert [clip[:2] for clip in found.pop("rnnoise")] == [clip[:2] for clip in pinned.pop("rnnoise")]
    assert found == pinned


@pytest.mark.slow
def test_a_study_keeps_its_keys(pinned_bench):
    assert keys(pinned_bench) == PINNED["keys"]


@pytest.mark.slow
def test_a_hosted_engine_keeps_its_keys(pinned_bench):
    study = load_study(pinned_bench.root / "conf", "calls", [f"engines={','.join(PINNED['hosted_keys'])}"])
    for name, engine in study.engines.items():
        identity = digest(engine.identity() | {"weights_sha256": None})
        assert hypothesis_key(identity, "0" * 64, "ru", None, None, 1) == PINNED["hosted_keys"][name]


def test_whisper_keeps_the_checksum_of_its_weights(pinned_bench):
    engine = load_study(pinned_bench.root / "conf", "calls", ["engines=whisper-tiny"]).engines["whisper-tiny"]
    assert engine.weights(pinned_bench.root.joinpath, download=True).sha256 == PINNED["whisper_tiny_sha256"]


@pytest.mark.parametrize("signature", PINNED["signatures"])
def test_a_methodology_never_changes(signature, tmp_path):
    name, lang, _ = signature.split(":")
    house = tmp_path / "house.yaml"  # as the first release wrote it into every workspace
    house.write_text("base: v3\nrules: {hesitations: false}\naliases: [[chatgpt, chat gpt, чат джипити]]\n", "utf-8")
    assert methodologies.load(house if name == "house" else name, lang).signature == signature
