"""The sentences of LibriSpeech that the number probe can use."""

from earmark.corpora.base import Clip
from earmark.corpora.librispeech import LibriSpeech
from earmark.errors import BadInput
from earmark.methodologies.entities import holds_number
from earmark.probes.numbers import ENTITIES
from earmark.workspace import Locate


class LibriSpeechNumbers(LibriSpeech):
    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        clips = [
            clip
            for clip in super().read(locate, download=download)
            if holds_number(clip.reference or "", "en", ENTITIES)
        ]
        if not clips:
            raise BadInput(f"No sentence at {self.path} holds a number. Set `path` to a larger part of LibriSpeech.")
        return clips
