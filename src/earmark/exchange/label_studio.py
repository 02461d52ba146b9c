"""Label Studio's JSON export: a task for each recording, with the annotations that people made of it."""

import re
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from earmark.errors import BadInput
from earmark.exchange.entries import without_audio_suffix
from earmark.exchange.segments import MALFORMED, Document, Segment, in_order, segment, text_of

# Label Studio puts eight hexadecimal digits before the name of an uploaded file.
UPLOADED = re.compile(r".*\bupload/\d+/[0-9a-f]{8}-(.+)")
NO_SPEAKER = {"speech", "noise", "music", "silence", "segment", "other"}


def recognizes(content: Any) -> bool:
    tasks = content if isinstance(content, list) else [content]
    return bool(tasks) and all(
        isinstance(task, dict) and isinstance(task.get("data"), dict) and isinstance(task.get("annotations"), list)
        for task in tasks
    )


def read(path: Path, content: Any) -> list[Document]:
    documents = []
    for number, task in enumerate(content if isinstance(content, list) else [content], start=1):
        task_id = str(task.get("id", number))
        where = f"{path} task {task_id}"
        try:
            name, *others = *_audio_names(task["data"]), task_id
            documents.append(Document(where, _transcript(where, task["annotations"]), name, tuple(others)))
        except BadInput:
            raise
        except MALFORMED as error:
            raise BadInput(f"{where}: a part is missing or changed ({error!r}). Export it again.") from None
    return documents


def _audio_names(data: dict[str, Any]) -> list[str]:
    for key, value in sorted(data.items(), key=lambda item: item[0] != "audio"):
        address = urlsplit(value) if isinstance(value, str) and "\n" not in value else urlsplit("")
        file = parse_qs(address.query).get("d", [unquote(address.path)])[0]
        if file and (key == "audio" or without_audio_suffix(file) != file):
            name = without_audio_suffix(file)
            return [match[1], PurePosixPath(name).name] if (match := UPLOADED.fullmatch(name)) else [name]
    return []


def _transcript(where: str, annotations: list[Any]) -> list[Segment] | None:
    done = [each for each in annotations if not each.get("was_cancelled")]
    done = [each for each in done if each.get("ground_truth")] or done
    versions = [segments for each in done if (segments := _segments(where, each["result"]))]
    if len(set(map(text_of, versions))) > 1:
        raise BadInput(f"{where}: its annotations differ. Mark one as the ground truth, or delete the others.")
    return versions[0] if versions else None


def _is_typed(result: dict[str, Any]) -> bool:
    """A label on a passage of text has a `text` too, but never a list of them."""
    return result.get("type") == "textarea" or isinstance(result.get("value", {}).get("text"), list)


def _segments(where: str, results: list[Any]) -> list[Segment]:
    typed = [result for result in results if _is_typed(result)]
    fields = {str(result.get("from_name")) for result in typed}
    if len(fields) > 1:
        fields = {name for name in fields if "transcri" in name.lower()} or fields
    if len(fields) > 1:
        raise BadInput(f"{where}: {' and '.join(sorted(fields))} could each be the text. Name one `transcription`.")
    # A region's label and its text are two results with one id.
    labels = {result.get("id"): result["value"]["labels"] for result in results if result.get("type") == "labels"}
    segments = []
    for result in (result for result in typed if str(result.get("from_name")) in fields):
        value = result["value"]
        speaker = next((name for name in labels.get(result.get("id"), []) if name.lower() not in NO_SPEAKER), None)
        text = value["text"] if isinstance(value["text"], str) else " ".join(value["text"])
        segments.append(segment(text, value.get("start"), value.get("end"), speaker=speaker))
    if len({each.start_s is None for each in segments}) > 1:
        raise BadInput(f"{where}: it has a text for the whole recording, and texts for regions. Keep one kind.")
    return in_order(segments)
