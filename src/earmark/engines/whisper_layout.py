"""Selects the files and feature settings of a Whisper model's folder, by the same rules as transformers."""

import json
from pathlib import Path
from typing import Any

from earmark.engines.model_files import matching, named_tensors, read_settings
from earmark.errors import BadInput

SHARDS = "model-*.safetensors"
# faster-whisper reads these settings of the feature extractor, with these defaults.
FEATURES = {"feature_size": 80, "sampling_rate": 16_000, "hop_length": 160, "chunk_length": 30, "n_fft": 400}
PREPROCESSOR = "preprocessor_config.json"


def tensor_files(folder: Path) -> list[Path]:
    """Return the safetensors files that hold the model. Any others are left over from an earlier save."""
    if named := named_tensors(folder):
        return named
    shards = matching(folder, [SHARDS])
    if not shards:
        raise BadInput(f"{folder} holds neither model.safetensors nor model.bin. Name a Whisper model.")
    if len({shard.stem.partition("-of-")[2] for shard in shards}) > 1:
        raise BadInput(
            f"{folder} holds shards of more than one model. Remove the stale ones, or add model.safetensors.index.json."
        )
    return shards


def features(folder: Path) -> dict[str, Any]:
    """Return the feature extractor's settings in the folder. transformers 5 nests them in the processor's config."""
    processor = read_settings(folder / "processor_config.json")
    stated = processor.get("feature_extractor") or processor.get("audio_processor")
    bins = read_settings(folder / "config.json").get("num_mel_bins")
    return ({"feature_size": bins} if bins else {}) | _known(stated or read_settings(folder / PREPROCESSOR))


def unread_features(folder: Path) -> dict[str, Any] | None:
    """Return the correct feature settings if faster-whisper would read different ones from this folder, else None."""
    right = FEATURES | features(folder)
    return None if right == FEATURES | _known(read_settings(folder / PREPROCESSOR)) else right


def write_features(source: Path, target: Path) -> None:
    if unread := unread_features(source):
        (target / PREPROCESSOR).write_text(json.dumps(unread))


def _known(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in FEATURES}
