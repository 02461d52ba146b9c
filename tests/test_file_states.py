"""A remembered checksum spares reading a file, and never outlives a change to it."""

import hashlib
import os
import time

import pytest

from earmark.io import downloads, file_states


@pytest.fixture
def reads(tmp_path, monkeypatch):
    """The names of the files that `checksum` reads. A file of four bytes counts as large."""
    read, file_digest = [], file_states.file_digest
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(file_states, "file_digest", lambda file: read.append(file.name) or file_digest(file))
    monkeypatch.setattr(file_states, "LARGE_BYTES", 4)
    monkeypatch.setattr(file_states, "_known", {})
    return read


def test_a_file_that_was_just_written_is_read_every_time(tmp_path, reads, monkeypatch):
    monkeypatch.setattr(file_states, "SETTLED_NS", 60 * 10**9)
    (file := tmp_path / "model").write_bytes(b"aaaa")
    assert file_states.checksum(file) == file_states.checksum(file)
    assert reads == ["model", "model"]


@pytest.mark.parametrize("usable", [True, False])
def test_a_change_that_keeps_size_and_mtime_gets_a_new_checksum_with_or_without_a_cache(
    tmp_path, reads, monkeypatch, usable
):
    monkeypatch.setattr(file_states, "SETTLED_NS", 0)
    if not usable:
        (tmp_path / "cache").touch()
    for content in (b"aaaa", b"bbbb"):
        (file := tmp_path / "model").write_bytes(content)
        os.utime(file, ns=(0, 0))
        time.sleep(0.02)
        assert file_states.checksum(file) == hashlib.sha256(content).hexdigest()


def test_a_later_process_does_not_read_the_small_files_of_a_cached_folder_again(tmp_path, reads, monkeypatch):
    monkeypatch.setattr(file_states, "SETTLED_NS", 0)
    for _ in range(4):
        downloads.cached(tmp_path / "unpacked", lambda folder: (folder / "clip").write_bytes(b"a"))
        file_states._known.clear()
    assert reads == ["clip"]
