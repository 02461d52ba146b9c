"""Real Whisper tiny, downloaded from the hub and converted."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from threadpoolctl import threadpool_info, threadpool_limits

from earmark import audio
from earmark.corpora import demo
from earmark.engines.base import Request
from earmark.engines.whisper import FasterWhisper
from earmark.errors import Absent, BadInput
from earmark.io.digests import digest

SPEECH = demo.FOLDER / "17.flac"
SAID = "Turn left after the bridge and look for a green wooden door."


def whisper(model="openai/whisper-tiny", **settings):
    return FasterWhisper(kind="faster-whisper", model=str(model), **settings)


def transcribe(engine, samples, seeds=(0,)):
    engine.weights(Path, download=True)
    recognize = engine.load(Path, 1)
    return [engine.text(json.loads(json.dumps(recognize(Request(samples, 16_000, "en", seed))))) for seed in seeds]


@pytest.fixture
def openai_folder(tmp_path):
    snapshot = snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "model.safetensors"])
    return shutil.copytree(snapshot, tmp_path / "tiny")


@pytest.mark.slow
def test_the_hub_name_its_folder_and_the_converted_folder_all_transcribe(openai_folder, tmp_path, monkeypatch):
    from_hub = whisper().weights(Path, download=True)
    assert {"en", "ru", "ro", "nl", "haw"} <= set(from_hub.languages)
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    assert whisper(openai_folder).weights(Path, download=False) == from_hub
    (converted,) = (folder for folder in (tmp_path / "cache/whisper").iterdir() if folder.is_dir())
    for folder in (openai_folder, converted):
        assert transcribe(whisper(folder, options={"word_timestamps": True}), audio.decode(SPEECH)) == [SAID]


def test_a_folder_without_its_tokenizer_is_refused(openai_folder):
    (openai_folder / "tokenizer.json").unlink()
    with pytest.raises(BadInput, match=r"no tokenizer\.json"):
        whisper(openai_folder).weights(Path, download=False)


def test_nothing_is_downloaded_unless_asked(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path))
    with pytest.raises(Absent):
        whisper().weights(Path, download=False)


@pytest.mark.slow
def test_sampling_follows_the_clips_seed():
    noisy = audio.decode(SPEECH) + np.random.default_rng(0).normal(0, 0.2, len(audio.decode(SPEECH))).astype("float32")
    engine = whisper(options={"temperature": 1.0, "best_of": 1, "max_new_tokens": 20})
    first, other, again = transcribe(engine, noisy, seeds=(1, 2, 1))
    assert first == again != other


@pytest.mark.slow
def test_mel_features_are_computed_on_one_thread_whatever_the_worker_was_given():
    whisper().weights(Path, download=True)
    with threadpool_limits(2, user_api="blas"):
        whisper().load(Path, 2)
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {1}


def test_identity_resolves_defaults_and_leaves_out_the_path():
    plain = digest(whisper().identity())
    assert digest(whisper("./elsewhere", compute_type="float32", options={"patience": 1.0}).identity()) == plain
    assert digest(whisper(options={"beam_size": 1}).identity()) != plain
    assert digest(whisper(compute_type="int8").identity()) != plain
    assert whisper().identity()["options"]["vad_filter"] is False


@pytest.mark.slow
@pytest.mark.cold
def test_a_study_of_real_speech_runs_from_new_to_scores(bench, shared):
    corpus = shared / "audio/librispeech"
    options = ["--lang", "en", "--engines", "whisper-tiny", "--conditions", "clean,restaurant-0db", "--clips", "6"]
    bench.shell("earmark", "new", "books", "--corpus", corpus, *options)
    bench.shell("earmark", "run", f"noise.restaurant={shared / 'audio/noise/cafe'}")
    assert (bench.run()["clips"], bench.run()["unit"]) == (6, "speaker")
    assert bench.run()["wer"] < 0.2
    assert bench.run("restaurant-0db")["delta"] > 0
