"""Tables in which a row is not one clip: it holds both sides of a call, or one chunk of a recording."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from earmark.errors import BadInput
from earmark.exchange import cells
from earmark.exchange.sides import CHANNEL, PLACES, ROLES
from earmark.tables import Row, Table, plain

SIDE = "side"
PARTY = "|".join([*ROLES, *PLACES, "callee", rf"(?:{CHANNEL})_?[1-9]"])
SIDED = re.compile(rf"(?P<side>{PARTY})_(?P<rest>.+)|(?P<name>.+?)_(?P<party>{PARTY})")


def by_side(table: Table, texts: Collection[str]) -> Table:
    """Turn a row with `agent_text` and `customer_text` into two, each with `side` and `text`.

    `texts` holds the plain names that a column of transcripts can have. Any other column that both sides have, such as
    `agent_whisper`, is split too, unless its name has a role, as `id` has.
    """
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for column in table.columns:
        if match := SIDED.fullmatch(plain(column)):
            groups[match["rest"] or match["name"]][match["side"] or match["party"]] = column
    others = {name for names in table.roles.values() for name in names} - {*texts, "language", "speaker"}
    groups = {name: own for name, own in groups.items() if len(own) > 1 and name not in others}
    sides = next((list(own) for name, own in groups.items() if name in texts), None)
    if not sides:
        return table
    groups = {name: own for name, own in groups.items() if own.keys() == set(sides)}
    split = {column for own in groups.values() for column in own.values()}
    kept = [column for column in table.columns if column not in split]
    if whole := [column for column in kept if plain(column) in {*groups, SIDE}]:
        if plain(whole[0]) in texts:
            return table  # the table also has the whole call's text
        kept = [column for column in kept if column not in whole]
    rows, faults = [], dict(table.faults)
    for line, row in table.rows:
        for side in sides:
            own = {name: row[columns[side]] for name, columns in groups.items()}
            rows.append(Row(line, {column: row[column] for column in kept} | {SIDE: side} | own))
            for name in (name for name, columns in groups.items() if (line, columns[side]) in table.faults):
                faults[line, name] = table.faults[line, groups[name][side]]
    return replace(table, columns=[*kept, SIDE, *groups], rows=rows, faults=faults)


def channel_of(side: str) -> int | None:
    """Return the channel of a side such as `left` or `channel_2`. That of `agent` is unknown."""
    return int(side[-1]) if side[-1].isdigit() else PLACES.get(side)


def unchunked(table: Table) -> Table:
    """Join the chunks in a manifest of the Open ASR Leaderboard, as its `merge_chunked_manifest` does.

    Each chunk repeats its recording's reference. If the references differ, the rows are clips of their own.
    """
    if not {"parent_id", "chunk_index", "text", "pred_text"} <= set(table.columns):
        return table
    recordings: dict[str | None, list[Row]] = defaultdict(list)
    for row in table.rows:
        recordings[row.cells["parent_id"]].append(row)
    if any(len({row.cells["text"] for row in rows}) > 1 for rows in recordings.values()):
        return table
    joined = []
    for name, rows in recordings.items():
        places = {row.cells["chunk_index"]: row.cells for row in rows}
        if places.keys() != set(map(str, range(len(rows)))):
            raise BadInput(
                f"{table.path} line {rows[0].line}: the chunks of '{name}' are not numbered from 0 to {len(rows) - 1}. "
                "Add those that are missing, and remove repeats."
            )
        heard = [places[str(index)]["pred_text"] for index in range(len(rows))]
        lengths = [cells.duration(row.cells.get("duration")) for row in rows]
        whole = {
            "id": name,
            "text": rows[0].cells["text"],
            "pred_text": None if None in heard else " ".join(filter(None, heard)),
            "duration": None if None in lengths else str(sum(filter(None, lengths))),
        }
        joined.append(Row(rows[0].line, rows[0].cells | whole))
    return replace(table, columns=list(joined[0].cells), rows=joined)
