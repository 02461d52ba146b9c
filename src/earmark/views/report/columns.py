"""Loading only the columns of the scored clips that the report shows, to save memory on a large study."""

from dataclasses import replace

from earmark.io.parquet import Table
from earmark.results.result import Result

SHOWN = """
    engine condition corpus signature clip_id speaker language duration_s status error in_base columns measurement
    reference hypothesis joined_text overlapped second_voice_text recipe audio_sha256 errors ref_words wer
    substitutions deletions insertions loop hallucination second_voice loop_events hallucination_events
""".split()


def narrowed(result: Result) -> Result:
    """Return the result with only the shown columns. All are kept if there is a measurement, which may read any."""
    if result.known_summary is None or "measurement" not in result.table.columns:
        return result
    if result.table.read(["measurement"]).to_series().count():
        return result
    totals = (name for name in result.table.columns if name.endswith("_total"))
    return replace(result, table=Table(result.table.read([*SHOWN, *totals])))
