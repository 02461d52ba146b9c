"""Signs that an engine remembers the test set."""

from typing import Any

from earmark.views.report.corpus import Corpus
from earmark.views.report.tables import fields, table
from earmark.views.terminal import KNOWN_ERRORS, MUTED


def context(corpus: Corpus) -> dict[str, Any] | None:
    label = fields("engine", "condition")
    tables = {
        "muted": table(corpus.runs.drop_nulls("probed_clips").rows(named=True), label | MUTED),
        "known": table(corpus.runs.drop_nulls("known_errors").rows(named=True), label | KNOWN_ERRORS),
    }
    return tables if any(tables.values()) else None
