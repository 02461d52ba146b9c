"""Amazon Transcribe's result files and job records, and those of its Call Analytics and of Contact Lens."""

from collections.abc import Iterator
from typing import Any

from earmark.exchange.providers import jobs
from earmark.exchange.segments import Segment, in_order, or_whole, phrases, segment


def recognizes(reply: dict[str, Any]) -> bool:
    results = reply.get("results")
    has_result = isinstance(results, dict) and isinstance(results.get("transcripts"), list)
    has_turns = isinstance(reply.get("Transcript"), list) and "JobStatus" in reply
    return has_result or has_turns or "TranscriptionJob" in reply or reply.keys() >= {"jobName", "status"}


def segments(reply: dict[str, Any]) -> list[Segment]:
    if job := reply.get("TranscriptionJob"):
        raise jobs.without_transcript(job["TranscriptionJobStatus"], job.get("FailureReason"))
    if (status := reply.get("status", reply.get("JobStatus", "COMPLETED"))) != "COMPLETED":
        raise jobs.without_transcript(status)
    if "Transcript" in reply:
        return in_order(map(_turn, reply["Transcript"]))
    results = reply["results"]
    # Older results name the speakers only in a list of their own.
    turns = (results.get("speaker_labels") or {}).get("segments", [])
    speakers = {item["start_time"]: item["speaker_label"] for turn in turns for item in turn.get("items", [])}
    if not results.get("channel_labels"):
        whole = " ".join(each["transcript"] for each in results["transcripts"])
        return or_whole(phrases(_words(results.get("items", []), speakers, None)), whole)
    found = []
    for channel in results["channel_labels"]["channels"]:
        number = int(channel["channel_label"].removeprefix("ch_")) + 1
        found += phrases(_words(channel["items"], speakers, number)) or [Segment("", channel=number)]
    return in_order(found)


def _turn(turn: dict[str, Any]) -> Segment:
    speaker = turn.get("ParticipantRole") or turn.get("ParticipantId")
    return segment(turn["Content"], turn["BeginOffsetMillis"], turn["EndOffsetMillis"], per_s=1000, speaker=speaker)


def _words(items: list[Any], speakers: dict[str, str], channel: int | None) -> Iterator[Segment]:
    """Yield each word with the punctuation that follows it, which is an item of its own."""
    word = None
    for item in items:
        text, start = item["alternatives"][0]["content"], item.get("start_time")
        if word and item["type"] == "punctuation":
            word = word._replace(text=word.text + text)
        elif item["type"] != "punctuation":
            if word:
                yield word
            speaker = item.get("speaker_label") or speakers.get(start)
            word = segment(text, start, item.get("end_time"), speaker=speaker, channel=channel)
    if word:
        yield word
