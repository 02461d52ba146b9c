"""faster-whisper's decoding options, typed and with their defaults."""

import inspect
import json
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from earmark.errors import unknown
from earmark.io.digests import digest, file_digest
from earmark.io.files import replacing
from earmark.io.user_cache import cache_folder


def typed(options: dict[str, Any]) -> dict[str, Any]:
    """Coerce the values to faster-whisper's annotated types, so that `1` and `1.0` give the same key."""
    return {name: _typed(name, value) for name, value in options.items()}


def type_of(name: str) -> Any:
    return _parameters()[name].annotation if name in _parameters() else None


def defaults() -> dict[str, Any]:
    """Return faster-whisper's defaults. They are cached per version of the code, since importing it is slow."""
    package = find_spec("faster_whisper")
    assert package
    code = digest(file_digest(Path(str(package.origin)).with_name("transcribe.py")), file_digest(Path(__file__)))
    path = cache_folder("whisper") / f"defaults-{code[:16]}.json"
    with suppress(OSError, ValueError, TypeError):
        kept, checksum = json.loads(path.read_bytes())
        if checksum == digest(kept):
            return dict(kept)
    found = typed({name: parameter.default for name, parameter in _parameters().items()})
    with suppress(OSError), replacing(path) as scratch:
        scratch.write_text(json.dumps([found, digest(found)]))
    return found


@cache
def _parameters() -> dict[str, inspect.Parameter]:
    from faster_whisper import WhisperModel

    parameters = inspect.signature(WhisperModel.transcribe).parameters
    return {
        name: each for name, each in parameters.items() if name not in {"self", "audio", "language", "log_progress"}
    }


def _typed(name: str, value: Any) -> Any:
    if name not in _parameters():
        raise ValueError(unknown("option", name, _parameters()))
    adapter = TypeAdapter(_parameters()[name].annotation)
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json")
    except ValidationError as error:
        raise ValueError(f"{name}: {error.errors()[0]['msg']}") from None
