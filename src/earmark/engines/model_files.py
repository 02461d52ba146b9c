"""A model's files, by hub name or folder, and their checksum."""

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

# The interpreter, a library and its buffers.
BASE_MEMORY_BYTES = 500 << 20


def own_folder(model: str, locate: Locate) -> Path | None:
    """None for the name of a hub model."""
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
    """The folder of a hub model in the hub client's cache, found without the network."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(model, "config.json", revision=revision)
    return Path(config).parent if isinstance(config, str) else None


def read_settings(file: Path) -> dict[str, Any]:
    """One of a model's JSON files. It is empty if the model has no such file."""
    if not file.exists():
        return {}
    with suppress(ValueError):
        if isinstance(settings := json.loads(file.read_bytes()), dict):
            return settings
    raise BadInput(f"{file} holds no JSON object. Copy it in again.")


def named_tensors(folder: Path) -> list[Path]:
    """The files that transformers loads: those that the config names, or else the single file, or else the index's."""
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
    """Of names and contents, wherever they lie. A large file is read once for each state of it."""
    by_name: dict[str, list[str]] = {}
    for file in files:
        by_name.setdefault(file.name, []).append(_checked_digest(file))
    # Files in different subfolders may share a name.
    return digest({name: " ".join(digests) for name, digests in by_name.items()})


def _checked_digest(file: Path) -> str:
    """The hub's cache names each file by its SHA-256, or by git's hash of it, and never checks that again."""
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
    # Few models say which they know, and any of them answers in one that it does not.
    languages: list[Annotated[str, AfterValidator(language_code)]] = Field(min_length=1)

    # The checksum stands for these in the identity.
    NOT_IDENTITY = frozenset({"model", "model_revision", "languages"})

    @abstractmethod
    def required(self) -> list[str]:
        """Patterns that must each match a file."""

    @abstractmethod
    def optional(self) -> list[str]:
        """Patterns of the other files that decide the text."""

    def patterns(self) -> list[str]:
        return self.required() + self.optional()

    def files(self, folder: Path) -> list[Path]:
        """Every file that decides the text."""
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
        """The hub's cache does not tell a finished download from a broken one, so a note does. It is not refreshed."""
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
            # A hub that cannot be reached leaves whatever an earlier attempt had fetched.
            if all(matching(folder, [pattern]) for pattern in self.required()):
                names = [str(file.relative_to(folder)) for file in matching(folder, patterns)]
                with replacing(note) as scratch:
                    scratch.write_text(json.dumps([str(folder), names]))
            return folder
