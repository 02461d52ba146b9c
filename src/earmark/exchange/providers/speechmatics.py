"""Speechmatics' transcripts in the format json-v2, and the records of its jobs."""

from typing import Any

from earmark.exchange.providers import jobs
from earmark.exchange.segments import Segment, in_order, phrases, segment

UNKNOWN_SPEAKER = "UU"


def recognizes(reply: dict[str, Any]) -> bool:
    job, results = reply.get("job"), reply.get("results")
    if not isinstance(results, list):
        return isinstance(job, dict) and "status" in job
    return isinstance(job, dict) or "format" in reply or any(isinstance(e, dict) and "type" in e for e in results[:1])


def segments(reply: dict[str, Any]) -> list[Segment]:
    if "results" not in reply:
        raise jobs.without_transcript(reply["job"]["status"], reply["job"].get("errors"))
    config = (reply.get("metadata") or {}).get("transcription_config") or {}
    labels = config.get("channel_diarization_labels") or []
    words: dict[int | None, list[Segment]] = {}
    joins_next: set[int | None] = set()
    for item in (item for item in reply["results"] if item.get("alternatives") and item["type"] != "speaker_change"):
        best, channel = item["alternatives"][0], _channel(item.get("channel"), labels)
        own = words.setdefault(channel, [])
        attaches = item.get("attaches_to") or ("previous" if item["type"] == "punctuation" else "none")
        if own and (channel in joins_next or attaches in {"previous", "both"}):
            own[-1] = own[-1]._replace(text=own[-1].text + best["content"], end_s=float(item["end_time"]))
        else:
            speaker = None if best.get("speaker") == UNKNOWN_SPEAKER else best.get("speaker")
            own.append(segment(best["content"], item["start_time"], item["end_time"], speaker=speaker, channel=channel))
        (joins_next.add if attaches in {"next", "both"} else joins_next.discard)(channel)
    # A channel on which nothing was heard has no results.
    count = max(len(labels), 2) if "channel" in str(config.get("diarization")) else 0
    silent = [Segment("", channel=at + 1) for at in range(count)]
    return in_order([*phrases(word for own in words.values() for word in own), *silent])


def _channel(label: str | None, labels: list[str]) -> int | None:
    if label is None:
        return None
    return labels.index(label) + 1 if label in labels else int(label.lower().removeprefix("channel_"))
