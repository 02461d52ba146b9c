"""Finding every fault of a corpus at once, before any engine runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import regex

from earmark import audio
from earmark.corpora.base import Clip
from earmark.errors import LISTED_PROBLEMS, BadInput
from earmark.exchange import blanks
from earmark.io import file_states

# This is far above fast speech, so that only a transcript of some other audio is refused.
MAX_LETTERS_PER_S = 40
SPARE_LETTERS = 25
UNSPOKEN = regex.compile(blanks.UNSPOKEN)
# Two channels have the same sound if their difference is under this share of one. Lossy coding leaves them unequal.
SAME_SHARE, COMPARED_SAMPLES = 0.2, 4_000
SAME_SOUND = "{} has the same sound on both channels, so its sides cannot be heard apart. Give it one transcript."


class BadRows(BadInput):
    """Rows that cannot be used, which the user may choose to exclude."""

    def __init__(self, faults: Sequence[tuple[Clip, str]], *, any_sound: bool) -> None:
        self.clip_ids = list(dict.fromkeys(clip.clip_id for clip, _ in faults))
        self.problems = [f"{clip.where}: {fault} [{clip.clip_id}]" for clip, fault in faults]
        self.any_sound = any_sound
        lines = self.problems if any_sound else self.problems[:LISTED_PROBLEMS]
        if any_sound:
            advice = " To go on without them, list the [ids] in the corpus's `exclude`, or give `new` --exclude-bad."
            lines = [*lines[:-1], lines[-1] + advice]
        elif len(lines) < len(faults):
            lines = [*lines, f"… and {len(faults) - len(lines)} more. No row that was checked can be used."]
        super().__init__("\n".join(lines))


class Blanks(BadRows):
    """Rows with no text, in a corpus that does not say what that means."""

    def __init__(self, clips: Sequence[Clip], refusal: str) -> None:
        super().__init__([(clip, "it has no transcript.") for clip in clips], any_sound=True)
        self.args = (refusal,)


def settled(clips: list[Clip], blank: blanks.Blank | None, how: str) -> list[Clip]:
    """Return the clips with "" as the reference of silence, and None as that of a clip that is not transcribed."""
    sound = [clip for clip in clips if not clip.fault]
    if all(clip.reference is None for clip in sound):
        blank = blank or "untranscribed"  # bare recordings
    try:
        texts = iter(blanks.settled([(clip.where, clip.reference) for clip in sound], blank, how))
    except BadInput as refusal:
        Checker(set()).check(clips, [])  # a misnamed transcript is a fault, and leaves its recording blank
        raise Blanks([clip for clip in sound if blanks.is_blank(clip.reference)], str(refusal)) from None
    return [clip if clip.fault else replace(clip, reference=next(texts)) for clip in clips]


class Checker:
    def __init__(self, decodable: set[str]) -> None:
        """`decodable` holds the checksums of the clips that an earlier check has decoded."""
        self.checksums: dict[str, str] = {}
        self.repaired: dict[str, bool] = {}  # by the checksum of each clip that this check decoded
        self._decodable = decodable
        self._mixed: list[Clip] = []
        self._unwritten: list[Clip] = []
        self._sides: dict[tuple[Path, float, int], audio.Samples] = {}  # some samples of a side, until the other comes
        self._same: set[Path] = set()
        # Cache by file, since many clips can be spans of one long file.
        self._info, self._digest = cache(audio.info), cache(file_states.checksum)

    def check(self, rows: Sequence[Clip], heard: Iterable[Clip]) -> None:
        """Check the fields of `rows` and the audio of `heard`, and raise BadRows with every fault found."""
        found = {id(clip): self._audio_fault(clip) for clip in heard}
        first: dict[str, Clip] = {}
        faults = []
        for clip in rows:
            twin = first.setdefault(clip.clip_id, clip)
            repeat = None if twin is clip else f"'{clip.clip_id}' is also at {twin.where}. Give each clip its own id."
            same = clip.side and clip.audio in self._same and SAME_SOUND.format(clip.audio)
            faults += [(clip, fault) for fault in (clip.fault, repeat, found.get(id(clip)), same) if fault]
        if faults:
            bad = {clip.clip_id for clip, _ in faults}
            unchecked = (clip for clip in rows if clip.clip_id not in bad)
            raise BadRows(faults, any_sound=any(clip.audio.exists() for clip in unchecked))

    def remarks(self) -> Iterator[str]:
        if self._mixed:
            yield (
                f"{len(self._mixed)} clips have several channels, which are mixed down. If each party has its own, "
                "choose one: `channel: 1` in the corpus, `earmark new --channel 1`, or a channel column."
            )
        if self._unwritten:
            yield (
                f"{len(self._unwritten)} clips are taken for silence, such as {self._unwritten[0].where}. "
                "Every word heard in them counts as an error."
            )

    def _audio_fault(self, clip: Clip) -> str | None:
        try:
            duration_s, channels = self._info(clip.audio)
            checksum = self.checksums[clip.clip_id] = clip.checksum(self._digest(clip.audio))
            letters = len(UNSPOKEN.sub("", clip.reference or ""))
            if clip.side and channels < 2:
                return f"{clip.audio} has one channel, so its sides cannot be heard apart. Give it one transcript."
            if checksum not in self._decodable and (fault := self._sound_fault(clip, letters)):
                return fault
        except (BadInput, PermissionError) as error:
            return str(error)
        except (OSError, ValueError):
            return f"no audio at {clip.audio}. Fix the path, set the corpus's root, or remove the row."
        if clip.stated_s and duration_s < 0.9 * clip.stated_s - audio.TOLERANCE_S:
            return f"{clip.audio} is truncated: {duration_s:.2f} s of the {clip.stated_s:g} s stated. Copy it again."
        length_s = min(clip.end_s or duration_s, duration_s) - clip.start_s
        if letters > MAX_LETTERS_PER_S * length_s + SPARE_LETTERS:
            return f"{letters} letters cannot be said in the {length_s:.2f} s of {clip.audio}. Check that they match."
        if channels > 1 and not (clip.channel or clip.truth):
            self._mixed.append(clip)
        if clip.reference is not None and not (clip.reference.strip() or clip.script or clip.truth):
            self._unwritten.append(clip)
        return None

    def _sound_fault(self, clip: Clip, letters: int) -> str | None:
        samples, repaired = audio.decoded(clip.audio, audio.RATE_HZ, clip.channel, clip.start_s, clip.end_s)
        self.repaired[self.checksums[clip.clip_id]] = repaired
        # A-law cannot write zero, so its silence is a constant.
        if np.std(samples) < audio.SILENCE_RMS:
            part = f"channel {clip.channel} of {clip.audio}" if clip.channel else clip.audio
            remedy = "Check the channel, or export the recording again."
            return f"{part} is digital silence, and its transcript has words. {remedy}" if letters else None
        if clip.side:
            key, own = (clip.audio, clip.start_s, len(samples)), samples[:: 1 + len(samples) // COMPARED_SAMPLES].copy()
            if (other := self._sides.pop(key, None)) is None:
                self._sides[key] = own
            elif audio.rms(own - other) < SAME_SHARE * audio.rms(own):
                self._same.add(clip.audio)
        return None
