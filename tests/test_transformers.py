"""Real wav2vec2 and Whisper tiny, downloaded from the hub and run by transformers; other families as toys."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models

from earmark import audio
from earmark.corpora import demo
from earmark.engines.base import Request
from earmark.engines.transformers import Transformers
from earmark.errors import BadInput, EarmarkError

pytest.importorskip("torch", reason="Needs the extra `transformers`, which brings torch.")
transformers = pytest.importorskip("transformers")

BRIDGE, THUNDER = (audio.decode(demo.FOLDER / name) for name in ("17.flac", "18.flac"))
WAV2VEC2 = "facebook/wav2vec2-base-960h"


def loaded(model, **settings):
    engine = Transformers(kind="transformers", model=str(model), languages=["en"], **settings)
    engine.weights(Path, download=True)
    recognize = engine.load(Path, 1)

    def transcribe(samples, rate_hz=16_000, language="en", seed=0):
        return engine.text(json.loads(json.dumps(recognize(Request(samples, rate_hz, language, seed)))))

    return transcribe


@pytest.fixture(scope="module")
def wav2vec2():
    return loaded(WAV2VEC2, longest_s=10)


@pytest.fixture(scope="module")
def whisper():
    return loaded("openai/whisper-tiny")


@pytest.mark.parametrize("rate_hz", [16_000, 48_000])
def test_wav2vec2_transcribes_at_any_rate_and_keeps_double_letters(wav2vec2, rate_hz):
    said = "TURN LEFT AFTER THE BRIDGE AND LOOK FOR A GREEN WOODEN DOOR"
    assert wav2vec2(audio.resample(BRIDGE, 16_000, rate_hz), rate_hz) == said


def test_audio_past_the_stated_length_is_a_failure_and_no_short_text(wav2vec2):
    with pytest.raises(BadInput, match="at most 10 s"):
        wav2vec2(np.tile(BRIDGE, 4))


def test_whisper_hears_what_is_said_after_its_first_30_seconds(whisper):
    text = whisper(np.concatenate([BRIDGE, np.zeros(28 * 16_000, np.float32), THUNDER]))
    assert text.startswith("Turn left after the bridge")
    assert text.endswith("well after midnight.")


def test_whisper_is_told_the_language(whisper):
    assert whisper(BRIDGE) == "Turn left after the bridge and look for a green wooden door."
    assert set(whisper(BRIDGE, language="ru")) & set("аеиоу")


def test_a_model_without_its_last_layer_is_refused_and_not_filled_with_random_numbers(tmp_path):
    source = Transformers(kind="transformers", model=WAV2VEC2, languages=["en"]).folder(Path, download=True)
    for file in source.glob("*.json"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    tensors = load_file(source / "model.safetensors")
    del tensors["lm_head.weight"]
    save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(BadInput, match=r"no weights for lm_head\.weight"):
        loaded(tmp_path)


def toy_tokenizer():
    words = {word: index for index, word in enumerate(["<pad>", "<s>", "</s>", *"abcdefghijkl", "<blank>"])}
    return transformers.ParakeetTokenizer(tokenizer_object=Tokenizer(models.WordLevel(words)), pad_token="<pad>")


def toy_moonshine(folder, **generation):
    """An encoder-decoder with random weights."""
    transformers.set_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 8, "encoder_num_hidden_layers": 1, "decoder_num_hidden_layers": 1}
    model = transformers.MoonshineForConditionalGeneration(transformers.MoonshineConfig(vocab_size=16, **sizes))
    model.generation_config.update(**generation)
    model.save_pretrained(folder)
    transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), toy_tokenizer()).save_pretrained(folder)
    return loaded(folder, longest_s=30)


def test_sampling_follows_the_clips_seed(tmp_path):
    transcribe = toy_moonshine(tmp_path, do_sample=True, min_length=10, max_length=400)
    first, other, again = (transcribe(BRIDGE, seed=seed) for seed in (1, 2, 1))
    assert first == again != other


def test_a_text_that_runs_into_the_decoders_limit_is_a_failure(tmp_path):
    with pytest.raises(EarmarkError, match="cut off at 5 tokens"):
        toy_moonshine(tmp_path, suppress_tokens=[2], max_length=5)(BRIDGE)


def test_a_transducer_that_takes_a_language_is_told_it(tmp_path, monkeypatch):
    encoder = {"hidden_size": 16, "num_hidden_layers": 1, "intermediate_size": 8, "subsampling_conv_channels": 4}
    config = transformers.Nemotron3_5AsrConfig(
        vocab_size=16, blank_token_id=15, decoder_hidden_size=8, prompt_intermediate_size=8, encoder_config=encoder
    )
    model = transformers.Nemotron3_5AsrForRNNT(config)
    model.generation_config.decoder_start_token_id = 15
    model.save_pretrained(tmp_path)
    features, prompts = transformers.NemotronAsrStreamingFeatureExtractor(feature_size=80), {"en": 3, "ru": 7}
    transformers.Nemotron3_5AsrProcessor(features, toy_tokenizer(), prompt_dictionary=prompts).save_pretrained(tmp_path)
    told, generate = [], type(model).generate

    def spy(self, **inputs):
        told.append(inputs["prompt_ids"].item())
        return generate(self, **inputs)

    transcribe = loaded(tmp_path)
    monkeypatch.setattr(type(model), "generate", spy)
    for language in ("ru", "en"):
        transcribe(BRIDGE[:8000], language=language)
    assert told == [7, 3]
