"""A toy recognizer with a decoding option."""

from pydantic import Field
from tones import ToneReader


class Beams(ToneReader):
    """With a beam of 1, it drops each clip's last word."""

    options: dict[str, int] = Field(default={})

    USUAL_OPTIONS = ("beam_size",)

    def load(self, locate, threads):
        recognize = super().load(locate, threads)
        end = -1 if self.options.get("beam_size") == 1 else None
        return lambda request: {"words": recognize(request)["words"][:end]}
