"""Finds a model's files by hub name or folder, and computes their checksum."""

import hashlib
import json
import logging
import re
from abc import abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock
from pydantic import AfterValidator, Field

from earmark.engines.base import Local, Weights
from earmark.errors import NO_ROOM, Absent, BadInput, EarmarkError
from earmark.io import file_states
from earmark.io.digests import digest
from earmark.io.files import replacing
from earmark.io.user_cache import cache_folder
from earmark.languages import language_code
from earmark.workspace import Locate

log = logging.getLogger(__name__)

# A worker needs this much for the interpreter, a library and its buffers.
BASE_MEMORY_BYTES = 500 << 20


def own_folder(model: str, locate: Locate) -> Path | None:
    """Return the model's local folder, or None if `model` names a hub model."""
    folder = locate(model)
    if folder.is_dir():
        return folder
    if model.count("/") != 1 or model.startswith((".", "/", "~")):
        raise Absent(f"No model folder at {folder}. Name a folder, or a hub model such as openai/whisper-small.")
    return None


def fetch(model: str, revision: str, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    log.info("Downloading %s.", model)
    try:
        return Path(snapshot_download(model, revision=revision, allow_patterns=patterns))
    except Exception as error:  # the hub client raises its own errors and its HTTP library's
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise
        reason = str(error).strip().partition("\n")[0]
        raise EarmarkError(
            f"Cannot download {model}: {reason}\nCheck the name and try again, or set model to a folder."
        ) from None


def downloaded(model: str, revision: str) -> Path | None:
    """Return a hub model's folder in the hub client's cache, or None. This does not use the network."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(model, "config.json", revision=revision)
    return Path(config).parent if isinstance(config, str) else None


def read_settings(file: Path) -> dict[str, Any]:
    """Read one of a model's JSON files. A missing file gives an empty dict."""
    if not file.exists():
        return {}
    with suppress(ValueError):
        if isinstance(settings := json.loads(file.read_bytes()), dict):
            return settings
    raise BadInput(f"{file} holds no JSON object. Copy it in again.")


def named_tensors(folder: Path) -> list[Path]:
    """Return the weight files that transformers loads: those in the config, else the single file, else the index's."""
    named = read_settings(folder / "config.json").get("transformers_weights")
    found = [folder / named] if named else matching(folder, ["model.safetensors", "model.safetensors.index.json"])[:1]
    if found and found[0].suffix == ".json" and found[0].exists():
        found = sorted({folder / name for name in read_settings(found[0]).get("weight_map", {}).values()})
    for file in found:
        if not file.is_file():
            raise BadInput(f"{file} is missing, though the model's config or index names it. Copy it in.")
    return found


def matching(folder: Path, patterns: list[str]) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern) if file.is_file()})


def checksum(files: list[Path]) -> str:
    """Return one checksum of the files' names and contents. Their folders do not affect it."""
    by_name: dict[str, list[str]] = {}
    for file in files:
        by_name.setdefault(file.name, []).append(_checked_digest(file))
    # Files in different subfolders may share a name.
    return digest({name: " ".join(digests) for name, digests in by_name.items()})


def _checked_digest(file: Path) -> str:
    """Return the file's SHA-256. A file in the hub's cache is named by its hash, so check it against that name."""
    found, blob = file_states.checksum(file), file.resolve()
    if blob.parent.name == "blobs" and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", blob.name):
        own = found
        if len(blob.name) == 40:
            content = blob.read_bytes()
            own = hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
        if own != blob.name:
            raise EarmarkError(f"{file} is damaged. Delete {blob}, and run again to download it.")
    return found


class FromFiles(Local):
    """An engine whose library loads a model's files as they were published."""

    model: str  # a hub name or a folder
    model_revision: str = "main"
    # The study must list these, since few models state their languages and all give some text for any language.
    languages: list[Annotated[str, AfterValidator(language_code)]] = Field(min_length=1)

    # The identity holds the checksum of the weights in place of these.
    NOT_IDENTITY = frozenset({"model", "model_revision", "languages"})

    @abstractmethod
    def required(self) -> list[str]:
        """Return the glob patterns that must each match a file."""

    @abstractmethod
    def optional(self) -> list[str]:
        """Return the glob patterns of other files that affect the transcript."""

    def patterns(self) -> list[str]:
        return self.required() + self.optional()

    def files(self, folder: Path) -> list[Path]:
        """Return every file that affects the transcript."""
        return matching(folder, self.patterns())

    def source(self) -> object:
        return [self.model, self.model_revision, self.languages, self.required()]

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        files = self.files(self.folder(locate, download=download))
        return Weights(checksum(files), BASE_MEMORY_BYTES + 2 * sum(f.stat().st_size for f in files), self.languages)

    def folder(self, locate: Locate, *, download: bool = False) -> Path:
        folder = own_folder(self.model, locate) or self._snapshot(download=download)
        for pattern in self.required():
            if not matching(folder, [pattern]):
                raise BadInput(f"{self.model} has no {pattern}, which an engine of kind {self.kind} needs. Add it.")
        return folder

    def _snapshot(self, *, download: bool) -> Path:
        """Return the hub model's folder. A note marks a finished download, and the model is then never updated."""
        patterns = self.patterns()
        note = cache_folder("snapshots") / digest(self.model, self.model_revision, patterns)
        with FileLock(f"{note}.lock"):
            with suppress(FileNotFoundError, ValueError, TypeError):
                place, names = json.loads(note.read_text())
                if all(Path(place, name).exists() for name in names):
                    return Path(place)
            if not download:
                raise Absent(f"{self.model} has not been downloaded.")
            folder = fetch(self.model, self.model_revision, patterns)
            # If the hub is unreachable, its client returns what an earlier attempt fetched, which may be incomplete.
            if all(matching(folder, [pattern]) for pattern in self.required()):
                names = [str(file.relative_to(folder)) for file in matching(folder, patterns)]
                with replacing(note) as scratch:
                    scratch.write_text(json.dumps([str(folder), names]))
            return folder
