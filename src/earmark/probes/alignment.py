"""Forced alignment of English, by the acoustic model that ships with pocketsphinx and with no language model."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np

from earmark.audio import RATE_HZ, Samples, resample, to_pcm
from earmark.errors import EarmarkError
from earmark.methodologies.text import tokens
from earmark.probes.numbers import NotProbed, TimedWord

FRAMES_PER_S = 100
# Rough phonemes for words that the dictionary lacks, mostly names. They only have to hold the word's place.
SOUNDS = {
    **{"ch": "CH", "sh": "SH", "th": "TH", "ph": "F", "ng": "NG", "ee": "IY", "oo": "UW", "ou": "AW", "er": "ER"},
    **{"a": "AE", "c": "K", "e": "EH", "h": "HH", "i": "IH", "j": "JH", "o": "OW", "q": "K", "u": "AH"},
    **{"x": "K S", "y": "IY"},
    **{letter: letter.upper() for letter in "bdfgklmnprstvwz"},
}


def word_times(words: list[str], samples: Samples, rate_hz: int) -> list[TimedWord]:
    spoken = _spoken(words)
    found = _decode([word for word, _ in spoken], (), samples, rate_hz)
    if [each.word for each in found] != [word for word, _ in spoken]:
        raise NotProbed("the reference cannot be aligned with the audio")
    parts: dict[int, list[TimedWord]] = {}
    for each, (_, at) in zip(found, spoken, strict=True):
        parts.setdefault(at, []).append(each)
    return [TimedWord(words[at], own[0].start_s, own[-1].end_s) for at, own in parts.items()]


def share_heard(words: list[str], doubted: Collection[int], samples: Samples, rate_hz: int) -> float:
    """Return the share of the `doubted` words that the aligner keeps when it may skip each of them."""
    spoken = _spoken(words)
    optional = {index for index, (_, at) in enumerate(spoken) if at in doubted}
    found = _decode([word for word, _ in spoken], optional, samples, rate_hz)
    kept = len(found) - (len(spoken) - len(optional))
    if kept < 0 or not optional:
        raise NotProbed("the reference cannot be aligned with the audio")
    return kept / len(optional)


@cache
def _decoder() -> Any:
    try:
        from pocketsphinx import Decoder
    except ImportError:
        raise EarmarkError("Forced alignment needs pocketsphinx. Run `pip install 'earmark[align]'`.") from None
    # With bestpath, the last word can be lost without notice. The wide beams carry a path across a muted stretch.
    return Decoder(lm=None, bestpath=False, beam=1e-120, pbeam=1e-120, wbeam=1e-100, loglevel="FATAL")


def _spoken(words: list[str]) -> list[tuple[str, int]]:
    """Return the tokens to align, each with the index of its written word. Unknown ones are added to the dictionary."""
    spoken = [(token, at) for at, word in enumerate(words) for token in tokens(word)]
    for token, _ in spoken:
        if any(map(str.isdigit, token)):
            raise NotProbed("digits cannot be aligned (set times: hypothesis)")
        if _decoder().lookup_word(token) is None:
            letters = re.sub(r"(.)\1(?<![eo])|(?<=..)e$", r"\1", unicodedata.normalize("NFKD", token))
            sounds = [SOUNDS[each] for each in re.findall("|".join(SOUNDS), letters)]
            _decoder().add_word(token, " ".join(sounds) or "AH", False)
    return spoken


def _decode(words: list[str], optional: Collection[int], samples: Samples, rate_hz: int) -> list[TimedWord]:
    decoder = _decoder()
    arcs: list[tuple[Any, ...]] = [(at, at + 1, 1.0, word) for at, word in enumerate(words)]
    for start in sorted(optional):
        stop = start
        while stop in optional:
            arcs.append((start, stop := stop + 1, 1.0))
    decoder.add_fsg("text", decoder.create_fsg("text", 0, len(words), arcs))
    decoder.activate_search("text")
    # Reset the level and noise estimates, which would otherwise carry over from the previous clip.
    decoder.reinit_feat()
    speech = resample(samples, rate_hz, RATE_HZ)
    # Add faint noise, since the model was not trained on digital silence and matches it to any sound.
    speech = speech + np.random.default_rng(0).normal(0, 3e-3 * speech.std(), len(speech))
    decoder.start_utt()
    decoder.process_raw(to_pcm(speech).tobytes(), full_utt=True)
    decoder.end_utt()
    return [
        TimedWord(each.word.partition("(")[0], each.start_frame / FRAMES_PER_S, (each.end_frame + 1) / FRAMES_PER_S)
        for each in decoder.seg() or ()
        if each.word[0] not in "<[("
    ]
