"""Speak the demo corpus's sentences with three public-domain Piper voices.

pip install piper-tts==1.8.0 huggingface-hub soundfile soxr
python scripts/make_demo.py
"""

import csv
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

DEMO = Path(__file__).parent.parent / "src/earmark/presets/demo"
RATE_HZ = 16_000
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
# Piper's noise cannot be seeded, so it is switched off to make the audio repeatable.
STEADY = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.5)


@cache
def voice(speaker: str) -> PiperVoice:
    model, config = (hf_hub_download("rhasspy/piper-voices", VOICES[speaker] + end) for end in ("", ".json"))
    return PiperVoice.load(model, config)


def main() -> None:
    with (DEMO / "clips.tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            chunks = list(voice(row["speaker"]).synthesize(row["text"], STEADY))
            speech = np.concatenate([chunk.audio_float_array for chunk in chunks])
            speech = soxr.resample(speech, chunks[0].sample_rate, RATE_HZ)
            soundfile.write(DEMO / row["audio"], np.pad(speech, RATE_HZ // 5), RATE_HZ, subtype="PCM_16")


if __name__ == "__main__":
    main()
