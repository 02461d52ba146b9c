"""Signs that an engine has memorized the test set."""

from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.tables import table
from earmark.views.terminal import KNOWN_ERRORS, MUTED, fields


def context(corpus: Corpus) -> Context | None:
    label = fields("engine", "condition")
    tables = {
        "muted": table(corpus.runs.drop_nulls("probed_clips"), label | MUTED),
        "known": table(corpus.runs.drop_nulls("known_errors"), label | KNOWN_ERRORS),
    }
    return tables if any(tables.values()) else None
