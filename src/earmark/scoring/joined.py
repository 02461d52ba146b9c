"""Giving each clip its share of the text that an engine wrote for several joined clips."""

from bisect import bisect_right
from itertools import accumulate

import polars as pl

from earmark.methodologies import alignment
from earmark.methodologies.text import tokens, without_tags
from earmark.schemas import RUN


def parted(rows: pl.DataFrame) -> pl.DataFrame:
    """Set `hypothesis` in the rows that have a `joined_text`. Clips were joined in the order of their ids."""
    joined = rows.with_row_index().drop_nulls("joined_text").sort("clip_id")
    texts = rows["hypothesis"].clone()
    for group in joined.partition_by(*RUN, "recipe"):
        texts.scatter(group["index"], shares(group["reference"].to_list(), group["joined_text"][0]))
    return rows.with_columns(hypothesis=texts)


def shares(references: list[str], text: str) -> list[str]:
    """Split a text among the references by aligning its words. An inserted word goes to the preceding word's clip."""
    said = [tokens(without_tags(reference)) for reference in references]
    ends = list(accumulate(map(len, said)))
    written = text.split()
    # A written word may have several tokens or none. Its first token decides its clip.
    heard = [(token, at) for at, word in enumerate(written) for token in tokens(word)]
    clip_of: dict[int, int] = {}
    for block in alignment.align(
        [word for words in said for word in words], [token for token, _ in heard]
    ).as_opcodes():
        for step, (_, at) in enumerate(heard[block.dest_start : block.dest_end]):
            position = max(0, block.src_start - 1) if block.tag == "insert" else block.src_start + step
            clip_of.setdefault(at, min(bisect_right(ends, position), len(said) - 1))
    parts: list[list[str]] = [[] for _ in references]
    clip = 0
    for at, word in enumerate(written):
        parts[clip := clip_of.get(at, clip)].append(word)
    return list(map(" ".join, parts))
