"""A toy recognizer, added through an entry point, for a language in which each word is a tone."""

import os
import time
from pathlib import Path

import numpy as np

from earmark.audio import resample
from earmark.engines.base import Local, Weights
from earmark.errors import Absent
from earmark.io.digests import file_digest

WORDS = "red green blue one two three cat dog fox sun boom crash".split()
WORD_SAMPLES = 1600


def speak(text):
    time_s = np.arange(WORD_SAMPLES) / 16_000
    return np.concatenate([0.2 * np.sin(2 * np.pi * (500 + 200 * WORDS.index(w)) * time_s) for w in text.split()])


class ToneReader(Local):
    model: str

    COLLECTOR = int(os.environ.get("TONES_COLLECTOR", 1))

    def weights(self, locate, *, download):
        if not locate(self.model).exists():
            raise Absent(f"No model at {self.model}.")
        return Weights(file_digest(locate(self.model)), 1)

    def load(self, locate, threads):
        spellings = dict(line.split() for line in locate(self.model).read_text().splitlines())

        def recognize(request):
            with Path(os.environ["TONES_CALLS"]).open("a") as calls:
                calls.write(f"{request.seed}\n")
            time.sleep(float(os.environ.get("TONES_DELAY_S", 0)))
            samples = resample(request.samples, request.rate_hz, 16_000)
            frames = samples[: len(samples) // WORD_SAMPLES * WORD_SAMPLES]
            pitches = np.abs(np.fft.rfft(frames.reshape(-1, WORD_SAMPLES))).argmax(axis=1) * 10
            words = [WORDS[round((pitch - 500) / 200)] for pitch in pitches if pitch]
            if "boom" in words and "TONES_MENDED" not in os.environ:
                raise RuntimeError("boom")
            if "crash" in words:
                os._exit(1)
            return {"words": [spellings.get(word, word) for word in words]}

        return recognize

    @classmethod
    def text(cls, response):
        # The faulty collector of revision 0 joins a draft to its refinement.
        return " ".join(response["words"] * (1 if cls.COLLECTOR else 2))
