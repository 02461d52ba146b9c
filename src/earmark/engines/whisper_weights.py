"""Finding a Whisper model by hub name or folder, and keeping its CTranslate2 form in the user's cache."""

import json
import logging
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock

from earmark.engines import model_files, whisper_layout
from earmark.engines.base import Weights
from earmark.engines.model_files import BASE_MEMORY_BYTES, downloaded, fetch, matching, own_folder
from earmark.errors import Absent, BadInput
from earmark.io.digests import digest
from earmark.io.downloads import cached
from earmark.io.files import remove
from earmark.io.user_cache import cache_folder
from earmark.workspace import Locate

log = logging.getLogger(__name__)

DESCRIPTIONS = ["config.json", "generation_config.json", "preprocessor_config.json", "tokenizer.json", "vocabulary.*"]
# Some repositories hold a second copy, model.fp32-*.safetensors, which these patterns do not match.
TENSORS = ["model.safetensors", whisper_layout.SHARDS, "model.bin"]
# These are not checksummed themselves. They only select the tensors and feature settings that are.
LAYOUT = ["model.safetensors.index.json", "processor_config.json"]


def converted(model: str, revision: str, locate: Locate, *, download: bool) -> tuple[Path, Weights]:
    """Return a folder that faster-whisper can load, and its Weights. A cached hub model is never updated."""
    if source := own_folder(model, locate):
        used, present = _checksums(source)
        if (source / "model.bin").exists():
            return source, _describe(source, used)
        target = cache_folder("whisper") / (used if used == present else digest(used, present))[:16]
    else:
        target = cache_folder("whisper") / f"{Path(model).name}-{digest(model, revision)[:8]}"
        source = _drop_if_misread(target, model, revision)

    def fill(folder: Path) -> None:
        if not (download or source):
            raise Absent(f"{model} has not been downloaded.")
        _install(source or fetch(model, revision, DESCRIPTIONS + TENSORS + LAYOUT), folder, target)

    cached(target, fill)
    return target, Weights(**json.loads((target / "earmark.json").read_bytes()))


def _drop_if_misread(target: Path, model: str, revision: str) -> Path | None:
    """Remove a hub model's conversion if Earmark 0.1.0 misread it, and return the downloaded folder to convert.

    That release merged stale shards in, and missed some feature settings. Each model is checked once.
    """
    note = target.with_name(f"{target.name}.checked")
    with FileLock(f"{target}.lock"):
        snapshot = downloaded(model, revision) if target.exists() and not note.exists() else None
        if snapshot and _may_be_misread(snapshot, target):
            remove(target)
        else:
            snapshot = None
        with suppress(OSError):  # in a cache that is read-only, the check is repeated
            note.touch()
    return snapshot


def _may_be_misread(snapshot: Path, target: Path) -> bool:
    if len(matching(snapshot, TENSORS)) < 2 and not whisper_layout.unread_features(snapshot):
        return False
    # Another program may have downloaded a later commit since, which says nothing about this conversion.
    present = model_files.checksum(matching(snapshot, DESCRIPTIONS + TENSORS))
    return (target / "earmark.json").exists() and present.encode() in (target / "earmark.json").read_bytes()


def _tensors(folder: Path) -> list[Path]:
    return matching(folder, TENSORS) if (folder / "model.bin").exists() else whisper_layout.tensor_files(folder)


def _checksums(folder: Path) -> tuple[str, str]:
    """Return the checksum of the files that are used, and that of all files that match the patterns.

    Earmark 0.1.0 keyed answers by the second. The two differ only for folders that it misread.
    """
    tensors, descriptions = _tensors(folder), matching(folder, DESCRIPTIONS)
    if not (folder / "tokenizer.json").exists():
        # Without one, faster-whisper silently takes whisper-tiny's.
        raise BadInput(f"{folder} has no tokenizer.json. Copy in that of the model it was trained from.")
    used = model_files.checksum(descriptions + tensors)
    present = model_files.checksum(descriptions + matching(folder, TENSORS))
    unread = whisper_layout.unread_features(folder)
    return (digest(used, unread) if unread else used), present


def _describe(folder: Path, checksum: str) -> Weights:
    try:
        tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        tokens = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    except (ValueError, KeyError, TypeError):
        raise BadInput("The model's tokenizer.json is damaged. Copy it in again.") from None
    languages = [token[2:-2] for token in tokens if token.startswith("<|") and len(token) in {6, 7}]
    # An English-only model lists every language too, and differs by a vocabulary one token shorter.
    if tokens.get("<|startoftranscript|>") == 50257:
        languages = ["en"]
    # Measured on the CPU at float32, a worker needs three times the size of the float16 file.
    return Weights(checksum, BASE_MEMORY_BYTES + 3 * (folder / "model.bin").stat().st_size, languages)


def _install(source: Path, folder: Path, target: Path) -> None:
    checksum, present = _checksums(source)
    for file in matching(source, [*DESCRIPTIONS, "model.bin"]):
        shutil.copyfile(file, folder / file.name)
    whisper_layout.write_features(source, folder)
    if not (folder / "model.bin").exists():
        from earmark.engines.whisper_convert import agree, convert

        log.info("Converting the model into %s.", target)
        files, found = _tensors(source), matching(source, TENSORS)
        convert(source, files, folder)
        if unused := [file for file in found if file not in files]:
            log.warning("As in transformers, the weights are those in %s, and not in %s.", files[0], unused[0].name)
            # A spare copy of the same weights changed no text, so the answers under its checksum stay valid.
            if set(files) <= set(found) and not whisper_layout.unread_features(source) and agree(files, unused):
                checksum = present
    (folder / "earmark.json").write_text(json.dumps(asdict(_describe(folder, checksum))))
