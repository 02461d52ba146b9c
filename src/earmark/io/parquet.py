"""Parquet files with a format version and a checksum. A large table is written and read in parts."""

import io
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from earmark.errors import Damaged
from earmark.io.files import replacing
from earmark.io.versions import FORMAT_VERSION, check_version

# Parquet has no checksum of its own, and most flipped bits read as other values. This one covers the rest of the file.
METADATA = {"earmark_format": str(FORMAT_VERSION), "earmark_crc32": "00000000"}
SEAL = re.compile(rb"earmark_crc32\x18\x08([0-9a-f]{8})")
PART_ROWS = 10_000


class LargeTable:
    """A stored table, checked once and read as asked."""

    def __init__(self, path: Path) -> None:
        check_table(path)
        self.path = path
        # Brackets in a folder's name are no pattern.
        self._scan = pl.scan_parquet(path, glob=False)
        with self._reading():
            self.columns = self._scan.collect_schema().names()

    def read(self, columns: Sequence[str] | None = None, **equal: Any) -> pl.DataFrame:
        """Those of the columns that it has, of the rows with these values."""
        with self._reading():
            return self._narrowed(self._scan.filter(**equal) if equal else self._scan, columns).collect()

    def rows(self, start: int, count: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
        with self._reading():
            return self._narrowed(self._scan.slice(start, count), columns).collect()

    def parts(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        start = 0
        while len(part := self.rows(start, PART_ROWS, columns)):
            yield part
            start += len(part)

    def _narrowed(self, scan: pl.LazyFrame, columns: Sequence[str] | None) -> pl.LazyFrame:
        return scan if columns is None else scan.select(name for name in self.columns if name in columns)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise Damaged(self.path, error) from None


def write_parts(parts: Iterable[pl.DataFrame], path: Path) -> None:
    """As `write_table` of them all. There must be at least one."""
    groups = _gathered(parts)
    first = next(groups)
    if len(first) < PART_ROWS:
        write_table(first, path)
        return
    from pyarrow.parquet import ParquetWriter

    with replacing(path) as scratch:
        with scratch.open("wb") as file:
            schema = first.clear().to_arrow().schema
            with ParquetWriter(file, schema, compression="zstd", store_schema=False) as writer:
                for group in chain([first], groups):
                    writer.write_table(group.rechunk().to_arrow())
                writer.add_key_value_metadata(METADATA)
        seal_table(scratch)


def _gathered(parts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    for part in parts:
        held.append(part)
        if sum(map(len, held)) >= PART_ROWS:
            yield pl.concat(held)
            held = []
    if held:
        yield pl.concat(held)


class Shelf:
    """Tables set aside in a scratch file until they are needed again."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[tuple[str, ...], tuple[int, int]] = {}

    def put(self, name: tuple[str, ...], table: pl.DataFrame) -> None:
        content = io.BytesIO()
        table.write_parquet(content, compression="lz4", statistics=False)
        self._places[name] = self._file.seek(0, os.SEEK_END), self._file.write(content.getbuffer())

    def get(self, name: tuple[str, ...]) -> pl.DataFrame:
        start, size = self._places[name]
        self._file.seek(start)
        return pl.read_parquet(self._file.read(size))


def write_table(table: pl.DataFrame, path: Path) -> None:
    buffer = io.BytesIO()
    table.rechunk().write_parquet(buffer, metadata=METADATA)
    with replacing(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())
        seal_table(scratch)


def seal_table(path: Path) -> None:
    with path.open("r+b") as file:
        _, seal = _footer(file)
        assert seal
        crc = _crc(file, seal)
        file.seek(seal[0])
        file.write(crc)


def read_table(path: Path) -> pl.DataFrame:
    # Given a path, polars would read brackets in a folder's name as a pattern.
    content = path.read_bytes()
    _check_table(io.BytesIO(content), path)
    try:
        return pl.read_parquet(content)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Damaged(path, error) from None


def check_table(path: Path) -> None:
    """Refuse a Parquet file that is not whole, or not of a format that this Earmark reads."""
    with path.open("rb") as file:
        _check_table(file, path)


def _check_table(file: IO[bytes], path: Path) -> None:
    footer, seal = _footer(file)
    if seal and seal[1] != _crc(file, seal):
        raise Damaged(path, "it does not match its checksum")
    try:
        version = int(pl.read_parquet_metadata(b"PAR1" + footer).get("earmark_format", 0))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise Damaged(path, error) from None
    check_version(version, path)


def _footer(file: IO[bytes]) -> tuple[bytes, tuple[int, bytes] | None]:
    """With the place and the value of its checksum. A file that another tool wrote has none."""
    end = file.seek(max(0, file.seek(0, os.SEEK_END) - 8))
    start = file.seek(max(0, end - int.from_bytes(file.read(4), "little")))
    found = SEAL.search(footer := file.read())
    return footer, (start + found.start(1), found[1]) if found else None


def _crc(file: IO[bytes], seal: tuple[int, bytes]) -> bytes:
    file.seek(0)
    crc = 0
    while block := file.read(min(1 << 20, seal[0] - file.tell())):
        crc = zlib.crc32(block, crc)
    return b"%08x" % zlib.crc32(file.read()[len(seal[1]) :], crc)
