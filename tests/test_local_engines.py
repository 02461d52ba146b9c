"""Local engines without torch: real pocketsphinx, and the real ONNX libraries on toy models."""

import json
import os
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
import tiny_onnx
import yaml
from onnx_asr.loader import create_asr_resolver

from earmark import audio
from earmark.corpora import datasets, demo
from earmark.engines import model_files, onnx_asr
from earmark.engines.base import Request
from earmark.errors import Absent, BadInput
from earmark.io import file_states
from earmark.settings import build

PRESETS = "pocketsphinx wav2vec2-base-960h parakeet-tdt-0-6b-v3 gigaam-v3-rnnt gigaam-v3-e2e-rnnt nemotron-streaming"


def preset(name, **changes):
    settings = yaml.safe_load((files("earmark.presets") / f"engines/{name}.yaml").read_text())[name]
    return build("engines", settings | {key: str(v) if isinstance(v, Path) else v for key, v in changes.items()}, name)


def wav2vec2(model, **changes):
    return preset("wav2vec2-base-960h", model=model, **changes)


def ask(recognize, samples, language="en", rate_hz=16_000):
    return json.loads(json.dumps(recognize(Request(samples, rate_hz, language, 0))))


def sounds(*seconds):
    """Silence and hiss in turn, each of the given length."""
    hiss = np.random.default_rng(0).uniform
    parts = [hiss(-0.5, 0.5, round(16_000 * length)) * (index % 2) for index, length in enumerate(seconds)]
    return np.concatenate(parts).astype(np.float32)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def unpaced(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)


@pytest.fixture
def folder(tmp_path):
    """The files of a transformers model, enough to plan with."""
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text('{"model_type": "wav2vec2", "architectures": ["Wav2Vec2ForCTC"]}')
    (folder / "model.safetensors").write_bytes(bytes(1 << 20))
    (folder / "vocab.json").write_text("{}")
    return folder


@pytest.mark.slow
def test_pocketsphinx_shows_partials_while_the_clip_is_spoken_and_a_final_after_it():
    engine, speech = preset("pocketsphinx"), audio.decode(demo.FOLDER / "13.flac")
    response = ask(engine.load(Path, 1), audio.resample(speech, 16_000, 48_000), rate_hz=48_000)
    assert engine.text(response) == "i would like to change the address on my account please"
    partials = [event["message"]["partial"] for event in response["events"][:-1]]
    assert len(partials) > 5
    assert all(map(str.__ne__, partials, partials[1:]))
    timing = engine.timing(response)
    assert 40 <= timing.first_text_ms < len(speech) / 16 <= timing.final_text_ms


@pytest.mark.slow
def test_pocketsphinx_hears_a_clip_the_same_whatever_came_before(unpaced):
    recognize, speech = preset("pocketsphinx").load(Path, 1), audio.decode(demo.FOLDER / "17.flac")[:24_000]
    first, _, again = ([e["message"] for e in ask(recognize, x)["events"]] for x in (speech, sounds(0, 1), speech))
    assert first == again
    assert first[-1]["final"]


@pytest.mark.slow
def test_pocketsphinx_answers_ten_samples_with_no_text():
    engine = preset("pocketsphinx")
    assert engine.text(ask(engine.load(Path, 1), np.zeros(10, np.float32))) == ""


@pytest.mark.slow
def test_sherpa_onnx_streams_and_keeps_a_word_in_the_last_window(tmp_path):
    engine = preset("nemotron-streaming", model=tiny_onnx.nemotron(tmp_path))
    response = ask(engine.load(Path, 1), sounds(0.1, 0.2, 0.5, 0.1))
    assert [event["message"] for event in response["events"]] == [{"partial": "yes."}, {"final": "yes. yes."}]
    timing = engine.timing(response)
    assert timing.first_text_ms >= 560
    assert timing.final_text_ms >= 900


def test_sherpa_onnx_would_lose_that_word_without_the_tail(tmp_path, unpaced):
    engine = preset("nemotron-streaming", model=tiny_onnx.nemotron(tmp_path), tail_ms=0)
    assert engine.text(ask(engine.load(Path, 1), sounds(0.1, 0.2, 0.5, 0.1))) == "yes."


def test_sherpa_onnx_tells_the_model_each_clips_language(tmp_path, unpaced):
    engine = preset("nemotron-streaming", model=tiny_onnx.nemotron(tmp_path), locales={"uk": "ru-RU"})
    recognize = engine.load(Path, 1)
    texts = [engine.text(ask(recognize, sounds(0.1, 0.2), language)) for language in ("ru", "en", "uk")]
    assert texts == ["да.", "yes.", "да."]


def test_onnx_asr_hears_a_short_clip_whole_at_any_rate(tmp_path):
    engine = preset("gigaam-v3-rnnt", model=tiny_onnx.gigaam(tmp_path))
    response = ask(engine.load(Path, 1), audio.resample(sounds(0.2, 0.3, 0.3, 0.3, 0.4), 16_000, 12_000), "ru", 12_000)
    assert engine.text(response) == "да. да."
    assert [(each["start_s"], each["end_s"]) for each in response["segments"]] == [(0, 1.5)]


def test_onnx_asr_cuts_95_seconds_in_pauses_and_drops_nothing(tmp_path):
    engine = preset("gigaam-v3-rnnt", model=tiny_onnx.gigaam(tmp_path))
    response = ask(engine.load(Path, 1), sounds(*[0.5, 9] * 10), "ru")
    assert engine.text(response).count("да") == 10
    starts, ends = ([each[edge] for each in response["segments"]] for edge in ("start_s", "end_s"))
    assert [*starts, 95] == [0, *ends]
    assert max(np.subtract(ends, starts)) <= 25


def test_long_audio_is_refused_unless_it_is_cut_and_the_identity_says_which():
    cutting, refusing = preset("gigaam-v3-rnnt"), preset("gigaam-v3-rnnt", long_audio="refuse")
    assert (cutting.limit(95, 16_000), refusing.limit(25, 16_000)) == (None, None)
    assert refusing.limit(25.1, 16_000) == "at most 25 s unless its long_audio is cut"
    assert cutting.identity() != refusing.identity()


@pytest.mark.parametrize("quantization", [None, "int8"])
@pytest.mark.parametrize("architecture", onnx_asr.FILES)
def test_the_checksum_covers_just_the_files_that_onnx_asr_loads(tmp_path, architecture, quantization):
    engine = preset("gigaam-v3-rnnt", architecture=architecture, quantization=quantization)
    for pattern in engine.required():
        (tmp_path / pattern.replace("?", ".")).touch()
    loaded = create_asr_resolver(architecture, tmp_path).resolve_model(quantization=quantization)
    assert set(loaded.values()) == set(tmp_path.iterdir())


def test_the_checksum_follows_the_files_that_decide_the_text_and_not_their_place(folder, tmp_path):
    def checksum():
        return wav2vec2(folder).weights(Path, download=False).sha256

    seen = [checksum()]
    folder = shutil.copytree(folder, tmp_path / "moved")
    (folder / "README.md").write_text("A model.")
    assert checksum() == seen[0]
    for name in ("vocab.json", "tokenizer.json", "preprocessor_config.json", "generation_config.json"):
        (folder / name).write_text("[]")
        seen.append(checksum())
    before = (folder / "model.safetensors").stat()
    (folder / "other").write_bytes(b"x" * before.st_size)
    os.utime(folder / "other", ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder / "other").replace(folder / "model.safetensors")
    assert len({*seen, checksum()}) == 6


def test_large_weights_are_read_once(folder, monkeypatch):
    read, file_digest = [], file_states.file_digest
    monkeypatch.setattr(file_states, "file_digest", lambda file: read.append(file.name) or file_digest(file))
    monkeypatch.setattr(file_states, "LARGE_BYTES", 1 << 20)
    monkeypatch.setattr(file_states, "SETTLED_NS", 0)
    first = wav2vec2(folder).weights(Path, download=False)
    monkeypatch.setattr(file_states, "_known", {})  # as in a new process
    assert wav2vec2(folder).weights(Path, download=False) == first
    assert read.count("model.safetensors") == 1


def test_a_hub_model_is_absent_until_downloaded_and_again_once_a_file_is_gone(folder, monkeypatch):
    fetched = []
    monkeypatch.setattr(model_files, "fetch", lambda model, *_: fetched.append(model) or folder)
    engine = wav2vec2("someone/model")
    with pytest.raises(Absent, match="has not been downloaded"):
        engine.weights(Path, download=False)
    found = [engine.weights(Path, download=download) for download in (True, True, False)]
    assert found == 3 * [wav2vec2(folder).weights(Path, download=False)]
    assert fetched == ["someone/model"]
    (folder / "vocab.json").unlink()
    with pytest.raises(Absent):
        engine.weights(Path, download=False)


def test_the_identity_holds_device_and_dtype_and_no_name_or_path():
    plain = {"kind": "transformers", "adapter_revision": 1, "device": "cpu", "dtype": "float32"}
    assert wav2vec2("./here", model_revision="v2", longest_s=9).identity() == plain
    assert "onnx" not in str(preset("nemotron-streaming").identity() | {"kind": None})


@pytest.mark.parametrize("name", ["tuned.safetensors", "adapter_model.safetensors"])
def test_the_checksum_covers_weights_that_the_config_names_and_an_adapter(folder, name):
    config = json.loads((folder / "config.json").read_text()) | {"transformers_weights": "tuned.safetensors"}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tuned.safetensors").write_text("first")
    before = wav2vec2(folder).weights(Path, download=False).sha256
    (folder / name).write_text("second")
    assert wav2vec2(folder).weights(Path, download=False).sha256 != before


def test_the_checksum_covers_files_of_one_name_in_different_folders(tmp_path):
    parts = {part: f"{part}/model.onnx" for part in ("encoder", "decoder", "joiner")}
    engine = preset("nemotron-streaming", model=tmp_path, **parts)
    for name in ("tokens.txt", *parts.values()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    before = engine.weights(Path, download=False).sha256
    (tmp_path / "encoder/model.onnx").write_text("retrained")
    assert engine.weights(Path, download=False).sha256 != before


def test_a_damaged_config_is_refused_by_name(folder):
    (folder / "config.json").write_text("{")
    with pytest.raises(BadInput, match=r"config\.json holds no JSON object"):
        wav2vec2(folder).weights(Path, download=False)


def test_a_model_that_cannot_decode_does_not_load(tmp_path):
    engine = preset("gigaam-v3-rnnt", model=tiny_onnx.gigaam(tmp_path))
    shutil.copy(tmp_path / "v3_rnnt_joint.onnx", tmp_path / "v3_rnnt_decoder.onnx")
    with pytest.raises(ValueError, match="Required inputs"):
        engine.load(Path, 1)


@pytest.mark.parametrize("name", ["gigaam-v3-rnnt", "gigaam-v3-e2e-rnnt"])
def test_gigaam_declares_its_training_sets_as_corpora_name_them(name):
    declared = set(preset(name).training_sets)
    assert (declared & datasets.KNOWN.keys(), len(declared)) == ({"common-voice", "golos", "sova"}, 4)


def test_nemotron_lists_only_the_languages_that_need_no_fine_tuning():
    languages = set(preset("nemotron-streaming").languages)
    assert (languages & set("el he lt lv mt nb nn sl th".split()), len(languages)) == ({"nb"}, 28)


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(BadInput, match=r"has no model\*\.safetensors"):
        wav2vec2(folder).weights(Path, download=False)


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ({"model_type": "voxtral"}, "does not transcribe from audio alone"),
        ({"model_type": "wav2vec2", "architectures": ["Wav2Vec2ForPreTraining"]}, "does not transcribe"),
        ({"model_type": "moonshine"}, "Set longest_s"),
        ({"architectures": ["Wav2Vec2ForCTC"], "adapter_attn_dim": 16}, "an adapter for each language"),
    ],
)
def test_a_model_that_would_give_a_misleading_text_is_refused_before_it_runs(folder, config, complaint):
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(BadInput, match=complaint):
        wav2vec2(folder, languages=["en", "ru"]).weights(Path, download=False)


@pytest.mark.parametrize("name", ["wav2vec2-base-960h", "pocketsphinx"])
def test_an_english_model_is_refused_for_a_russian_corpus_by_the_plan(bench, folder, name):
    bench.edit("conf/study/calls.yaml", "  - _self_", f"  - /engines: [{name}]\n  - _self_")
    settings = "{}" if name == "pocketsphinx" else f"{{model: {folder}}}"
    bench.edit("conf/study/calls.yaml", "tones: {kind: tones, model: model.txt}", f"{name}: {settings}")
    bench.edit("conf/study/calls.yaml", "language: en", "language: ru")
    assert f"{name} does not take the language 'ru'" in bench.earmark("stage", "plan", status=2)


@pytest.mark.slow
def test_planning_and_reading_responses_import_no_engines_library(folder):
    engines = [preset(name).model_dump() for name in PRESETS.split()]
    engines[1]["model"] = str(folder)
    script = f"""
import pathlib, sys
from earmark.settings import build
engines = [build("engines", settings, "") for settings in {engines}]
[engine.weights(pathlib.Path, download=False) for engine in engines[:2]]
print(sorted(sys.modules.keys() & {{"torch", "transformers", "pocketsphinx", "onnx_asr", "sherpa_onnx"}}))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
