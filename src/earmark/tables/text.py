"""Text files: UTF-8, gzipped or not, within a size limit."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Set
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from earmark.errors import BadInput
from earmark.io.files import replacing

MAX_BYTES = 1 << 30
SURROGATE_ESCAPE = re.compile(r"\\(u|U0000)[dD][89a-fA-F]")


def suffix_of(path: Path) -> str:
    """Return the suffix that names the format: `.csv` for `A.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    """Return the name without its format and compression suffixes: `model-1.5` for `model-1.5.csv.gz`."""
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem


def files_under(folder: Path, suffixes: Set[str]) -> list[Path]:
    """Return the files of these formats at any depth, without the hidden ones and the lock files of Office."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        found += [file for file in files if suffix_of(file) in suffixes]
    return sorted(found)


def read_bytes(path: Path) -> bytes:
    try:
        content = b""
        if fits := path.stat().st_size <= MAX_BYTES:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                # One read of the limit's size would reserve that much memory.
                content = b"".join(islice(iter(lambda: file.read(1 << 20), b""), (MAX_BYTES >> 20) + 1))
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. Check the file.") from None
    if not fits or len(content) > MAX_BYTES:
        raise BadInput(f"{path} holds more than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    return content


def first_line(path: Path) -> str:
    """Return the first non-blank line without reading the whole file, or "" if it cannot be read."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(1 << 16).decode("utf-8-sig", "replace").lstrip().splitlines()[0]
    except (OSError, EOFError, zlib.error, IndexError):
        return ""


def read_text(path: Path) -> str:
    return decoded(path, read_bytes(path))


def decoded(path: Path, content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
        # UTF-16 without a byte-order mark can be valid UTF-8, with a NUL in every ASCII letter.
        fault = content.find(b"\0")
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        line = content.count(b"\n", 0, fault) + 1
        raise BadInput(f"{path} line {line}: the file is not UTF-8. Save it as UTF-8 (in Excel: CSV UTF-8).")
    return text


def read_yaml(path: Path, kind: Literal["safe", "rt"] = "safe") -> Any:
    """Parse a YAML file. `rt` keeps the comments, for writing the file back."""
    from ruamel.yaml import YAML

    text = read_text(path)
    if SURROGATE_ESCAPE.search(text):
        raise BadInput(f"{path} escapes half of a Unicode character. Write the character itself.")
    try:
        return YAML(typ=kind).load(text)
    except Exception as error:  # ruamel lets through whatever building a date, a number or a key raises
        raise BadInput(f"{path} is no valid YAML. Fix this:\n{error}") from None


def write_yaml(document: Any, path: Path) -> None:
    """Write back what `read_yaml(path, "rt")` parsed, with its comments and without wrapping long lines."""
    from ruamel.yaml import YAML

    yaml, text = YAML(), io.StringIO()
    yaml.width = 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(document, text)
    with replacing(path) as scratch:
        scratch.write_bytes(text.getvalue().encode())


def read_lines(path: Path) -> list[str]:
    return lines_of(read_text(path))


def lines_of(text: str) -> list[str]:
    """Split a text at LF, CRLF and CR only, and not at Unicode's other line breaks."""
    return [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]
