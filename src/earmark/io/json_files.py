"""JSON files with a format version and a checksum."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earmark.errors import Damaged
from earmark.io.files import replacing
from earmark.io.versions import FORMAT_VERSION, check_version


def write_json(content: Mapping[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        sealed = {"format": FORMAT_VERSION, **content, "crc32": _json_crc(content)}
        scratch.write_text(json.dumps(sealed, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Damaged(path, error) from None
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise Damaged(path, "it names no format")
    check_version(content.pop("format"), path)
    if "crc32" in content and content.pop("crc32") != _json_crc(content):
        raise Damaged(path, "it does not match its checksum")
    return content


def _json_crc(content: Mapping[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(content).encode()):08x}"
