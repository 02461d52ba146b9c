"""Streams audio to PocketSphinx, with the US English model that its package includes."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from earmark.audio import resample, to_pcm
from earmark.engines.base import Local, Recognizer, Request, Weights
from earmark.engines.live import Live
from earmark.engines.model_files import BASE_MEMORY_BYTES, checksum, matching
from earmark.engines.streaming import Draft, Streaming
from earmark.engines.trial import tried
from earmark.errors import Absent
from earmark.workspace import Locate

RATE_HZ = 16_000
PARTS = {"hmm": "en-us", "lm": "en-us.lm.bin", "dict": "cmudict-en-us.dict"}


def _folder() -> Path:
    package = find_spec("pocketsphinx")
    if not (package and package.origin):
        raise Absent("The model comes with pocketsphinx. Run `pip install 'earmark[pocketsphinx]'`.")
    return Path(package.origin).parent / "model/en-us"


class Pocketsphinx(Streaming, Local):
    NEEDS: ClassVar[dict[str, str]] = {"pocketsphinx": "pocketsphinx"}

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        files = matching(_folder(), [f"{PARTS['hmm']}/*", PARTS["lm"], PARTS["dict"]])
        return Weights(checksum(files), BASE_MEMORY_BYTES, ["en"])

    def runtime(self) -> str:
        return f"pocketsphinx {version('pocketsphinx')}, cpu"

    def load(self, locate: Locate, threads: int) -> Recognizer:
        from pocketsphinx import Decoder

        # Full paths are given, since POCKETSPHINX_PATH could otherwise select files that were not checksummed.
        parts = {name: str(_folder() / part) for name, part in PARTS.items()}

        def recognize(request: Request) -> Any:
            # Each clip gets a new decoder, since one keeps its cepstral mean and noise estimate between utterances.
            decoder = Decoder(**parts, samprate=RATE_HZ, loglevel="FATAL")
            live, shown = Live(to_pcm(resample(request.samples, request.rate_hz, RATE_HZ)), RATE_HZ), ""

            def heard() -> str:
                return str(best.hypstr) if (best := decoder.hyp()) else ""

            decoder.start_utt()
            for chunk in live.blocking_chunks(self.chunk_ms):
                decoder.process_raw(chunk)
                if (partial := heard()) != shown:
                    live.record({"partial": (shown := partial)})
            decoder.end_utt()
            live.record({"final": heard()})
            return live.response()

        return tried(recognize, "en")

    @classmethod
    def drafts(cls, messages: Iterable[Any]) -> Iterator[Draft]:
        return (Draft(each["final"]) if "final" in each else Draft("", each["partial"]) for each in messages)
