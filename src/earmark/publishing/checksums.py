"""The checksums of a folder's files, as `sha256sum` writes them."""

import re
from pathlib import Path

from earmark.io.digests import file_digest
from earmark.results.bundled import CHECKSUMS

LINE = re.compile(r"([0-9a-f]{64})  (.+)")


def files_in(folder: Path) -> dict[str, Path]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return dict(sorted((path.relative_to(folder).as_posix(), path) for path in paths if path != folder / CHECKSUMS))


def write(folder: Path) -> None:
    lines = (f"{file_digest(path)}  {name}\n" for name, path in files_in(folder).items())
    (folder / CHECKSUMS).write_bytes("".join(lines).encode())


def faults(folder: Path) -> list[str]:
    """Return every mismatch with SHA256SUMS. Only files inside the folder are opened, whatever paths the list names."""
    if (folder / CHECKSUMS).is_symlink() or not (folder / CHECKSUMS).is_file():
        return [f"{CHECKSUMS} is missing. Name a folder that `earmark publish` made."]
    *lines, rest = (folder / CHECKSUMS).read_bytes().decode(errors="replace").split("\n")
    found = [f"{CHECKSUMS} is damaged at its end."] if rest else []
    listed: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        if (parts := LINE.fullmatch(line)) and parts[2] not in listed:
            listed[parts[2]] = parts[1]
        else:
            found.append(f"{CHECKSUMS} is damaged in line {number}.")
    present = files_in(folder)
    found += [f"{name} is missing, though {CHECKSUMS} lists it." for name in listed if name not in present]
    for name, path in present.items():
        if name not in listed:
            found.append(f"{name} is not listed in {CHECKSUMS}.")
        elif path.is_symlink() or not path.is_file():
            found.append(f"{name} is no plain file.")
        elif file_digest(path) != listed[name]:
            found.append(f"{name} does not match its checksum in {CHECKSUMS}.")
    return found
