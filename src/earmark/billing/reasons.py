"""Why an engine would be asked for answers, found by comparing the plan with the study's last scores."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from earmark.billing.quote import EngineQuote, Quote
from earmark.config.planned import score_plan
from earmark.errors import BadInput
from earmark.io.parquet import read_table
from earmark.results import history
from earmark.results.result import CLIPS, Result
from earmark.schemas import Description, Values
from earmark.workspace import Workspace

CHECKSUMS = {"weights_sha256": "files", "files_sha256": "files", "noise_sha256": "noise", "command_sha256": "command"}


def reasons(workspace: Workspace, quote: Quote) -> dict[str, Counter[str]]:
    """Count the answers that each engine has left, by reason. The result is empty before the first scores."""
    now = score_plan(workspace)["study"]
    with suppress(BadInput):  # damaged scores are about to be replaced
        current = [Result.read(workspace.scores)] if (workspace.scores / CLIPS).exists() else []
        for last in [*current, *history.kept(workspace)[::-1]]:
            if last.study["name"] == now["name"]:
                changes = _Changes(workspace, now, last)
                return {part.name: Counter(changes.of(part)) for part in quote.engines if len(part.left)}
    return {}


class _Changes:
    def __init__(self, workspace: Workspace, now: Description, last: Result) -> None:
        self._now, self._then, self._last = now, last.study, last.table
        audio = ["corpus", "clip_id", "source_sha256", "language"]
        earlier = self._last.read(audio).select(audio).unique().rows()
        self._clips_then = {(corpus, clip): rest for corpus, clip, *rest in earlier}
        planned = read_table(workspace.plan / "clips.parquet").select(audio).rows()
        self._clips_now = {(corpus, clip): rest for corpus, clip, *rest in planned}
        # A clip with a new id and known audio does not count as new.
        self._heard = {checksum for checksum, _ in self._clips_then.values()}

    def of(self, part: EngineQuote) -> Iterator[str]:
        keys = set(self._last.read(["key"], engine=part.name)["key"])
        clips = part.rows.select("key", "corpus", "clip_id").rows_by_key("key")
        whole = self._of_engine(part.name)
        for key, condition in part.left.select("key", "condition").rows():
            unanswered = "no stored answer on this machine" if key in keys else None
            yield unanswered or whole or self._of_condition(condition) or self._of_clips(clips[key])

    def _of_engine(self, name: str) -> str | None:
        if name not in self._then["engines"]:
            return "a new engine"
        if changed := _changed(self._then["engines"][name], self._now["engines"][name]):
            return f"a change to the engine's {changed}"
        changed = _changed(*({"seed": study["seed"], "rate_hz": study["rate_hz"]} for study in (self._then, self._now)))
        return f"a change to the study's {changed}" if changed else None

    def _of_condition(self, name: str) -> str | None:
        if name not in self._then["conditions"]:
            return f"the new condition {name}"
        changed = _changed(self._then["conditions"][name], self._now["conditions"][name])
        return f"a change to the {changed} of the condition {name}" if changed else None

    def _of_clips(self, clips: list[tuple[str, str]]) -> str:
        """Return the reason for a key whose engine and condition are unchanged. Joined clips share one key."""
        for clip in clips:
            (checksum, language), earlier = self._clips_now[clip], self._clips_then.get(clip)
            if earlier and earlier[1] != language:
                return "a change of language"
            if earlier and earlier[0] != checksum:
                return "changed audio"
            if not earlier and checksum not in self._heard:
                return "new clips"
        return "another second voice, group of joined clips, or text that the audio is made from"


def _changed(then: Values, now: Values) -> str:
    """Return the names of the settings that differ."""
    return ", ".join(dict.fromkeys(_differences(then, now)))


def _differences(then: Values, now: Values) -> Iterator[str]:
    for name in sorted(then.keys() | now.keys()):
        old, new = then.get(name), now.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new)
        elif old != new:
            yield CHECKSUMS.get(name, name.removeprefix("declared_"))
