import json
from dataclasses import replace

import pytest
from providers import KEY, SENTENCE, Script, deepgram, nexara, openai, yandex
from providers.calling import PCM, call, engine, once, preset

from earmark.errors import BadInput
from earmark.runners.tasks import answered
from earmark.turns import Turn, of_words, restored

FREE = {"diarize": True, "price": "free"}
LABELLERS = {
    "deepgram": (deepgram.files, {}),
    "deepgram-live": (deepgram.live, {}),
    "nexara": (nexara.STAND_INS["nexara"], {}),
    "openai": (openai.STAND_INS["openai"], {"model": "gpt-4o-transcribe-diarize"}),
    "yandex-async": (yandex.asynchronous, {}),
}
COMMAND = {"kind": "command", "command": ["asr", "{input}"], "revision": "1", "diarize": True}


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    for provider in ("DEEPGRAM", "NEXARA", "OPENAI", "YANDEX"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)


def heard(kind, *acts):
    serve, settings = LABELLERS[kind]
    pcm = PCM.repeat(20 if kind == "nexara" else 2)
    text, response = once(serve(Script(*acts)), replace(call(), pcm=pcm), **FREE, **settings)
    return text, restored(engine(kind=kind, **FREE, **settings).collected_turns(json.dumps(response), in_pieces=False))


@pytest.mark.parametrize("kind", LABELLERS)
@pytest.mark.slow
def test_speaker_labels_pass_through(kind):
    assert heard(kind) == (SENTENCE, [Turn("0", 0, 1, "красный кот"), Turn("1", 1.5, 3, "and one dog")])
    assert heard(kind, "empty") == ("", [])


def test_an_engine_that_was_not_asked_has_no_turns_and_keeps_its_identity():
    plain, labelling = preset("yandex-async"), preset("yandex-async-diarize")
    assert plain.collected_turns("[]", in_pieces=False) is None
    assert "diarize" not in plain.identity()
    assert labelling.identity() == plain.identity() | {"diarize": True}


@pytest.mark.parametrize("name", ["nexara", "deepgram-nova-3", "deepgram-nova-3-live"])
def test_labels_are_refused_at_the_price_of_plain_text(name):
    with pytest.raises(BadInput, match="price_includes_labels: true"):
        engine(**preset(name).model_dump() | {"diarize": True})


def test_the_preset_with_labels_has_their_price():
    assert [preset(name).price.of(60) for name in ("nexara", "nexara-diarize")] == pytest.approx([0.36, 0.72])


def test_a_model_without_labels_is_refused():
    with pytest.raises(BadInput, match="whisper-1 labels no speakers"):
        engine(kind="openai", model="whisper-1", **FREE)


@pytest.mark.parametrize(
    "response",
    [
        {"text": "a"},
        {"segments": [{"start": 0, "end": 1, "text": "a"}]},
        {"segments": [{"speaker": "A", "start": 2, "end": 1}]},
    ],
)
def test_an_answer_without_sound_labels_is_a_failure_and_not_a_silence(response):
    assert "holds no transcript" in answered(engine(**COMMAND), response, 1).error


def test_words_join_into_a_turn_across_pauses_of_up_to_300_ms():
    words = [Turn("A", 0, 1, "a"), Turn("A", 1.3, 2, "b"), Turn("A", 2.31, 3, "c"), Turn("B", 3, 4, "d")]
    assert of_words(words) == [Turn("A", 0, 2, "a b"), *words[2:]]
