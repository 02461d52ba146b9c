"""Scenarios as a corpus, in which one clip is one call."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import soundfile

from earmark.agents import staging, unspoken
from earmark.agents.scenario_file import Document, Scenario, Step
from earmark.agents.script import Script
from earmark.audio import to_pcm
from earmark.corpora.base import Clip, Corpus
from earmark.corpora.demo import FOLDER as DEMO_FOLDER
from earmark.corpora.table import read_clips
from earmark.errors import Absent, BadInput, refuse_all, unknown
from earmark.io import file_states
from earmark.io.digests import digest
from earmark.io.files import replacing
from earmark.workspace import Locate

# Raise this when the same scenario starts to give a different clip.
REVISION = 1
DEMO = "demo:"


class Scenarios(Corpus):
    path: str
    root: str | None = None  # the audio's folder, if it is not the file's

    MEASUREMENT: ClassVar[str | None] = "agents"

    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        if not (path := locate(self.path)).is_file():
            raise Absent(f"No scenarios at {path}. Set the corpus's path to a YAML file.")
        document = Document(path)
        written, sources = document.content, self._sources(document, locate)
        phrases = {"fillers": written.fillers, "ask_again": written.ask_again}
        folder, clips = locate(".earmark") / "built", []
        alike: Counter[str] = Counter()
        for name, scenario in written.scenarios.items():
            for label, pauses_ms in _variants(name, scenario):
                file, layout = _built_clip(folder, sources[name], pauses_ms)
                values = layout | {"greeting": scenario.greeting, "patience": written.patience.model_dump()}
                for repeat in range(1, scenario.repeats + 1):
                    alike[key := digest(file.name, values)] += 1
                    script = Script.model_validate(values | {"repeat": alike[key]})
                    speaker, where = script.lines[0].speaker, document.place("scenarios", name)
                    clip_id, stored = f"{label}-{repeat}", script.model_dump_json()
                    truth = json.dumps(phrases | unspoken.outline(script), ensure_ascii=False)
                    clips.append(
                        Clip(clip_id, file, "", speaker, where, {"scenario": name}, truth=truth, script=stored)
                    )
        return clips

    def _sources(self, document: Document, locate: Locate) -> dict[str, list["_Source"]]:
        root = Path(self.root or Path(self.path).parent)
        demo = {DEMO + clip.audio.stem: clip for clip in read_clips(DEMO_FOLDER / "clips.tsv", DEMO_FOLDER.joinpath)}

        def source(step: Step, place: str) -> _Source:
            if not step.audio.startswith(DEMO):
                file = locate(root / step.audio)
            elif clip := demo.get(step.audio):
                whole = not step.start_s and step.end_s is None
                text = step.text or (whole and clip.reference) or ""
                file, step = clip.audio, step.model_copy(update={"text": text, "speaker": step.speaker or clip.speaker})
            else:
                raise BadInput(f"{place}: {unknown('clip', step.audio, demo)}")
            if step.purpose == "read-back" and not step.text.strip():
                raise BadInput(f"{place}: a read-back is checked against what the caller said. Give the turn's `text`.")
            return step, file, place

        sources = {
            name: [source(step, document.place("scenarios", name, "turns", at)) for at, step in enumerate(each.turns)]
            for name, each in document.content.scenarios.items()
        }
        files = [(file, place) for steps in sources.values() for _, file, place in steps]
        remedy = "Correct the path, or set the corpus's root."
        missing = [f"{place}: no audio at {file}. {remedy}" for file, place in files if not file.is_file()]
        if len(missing) == len(files):
            raise Absent("\n".join(missing))
        refuse_all(missing)
        return sources


# A step, its audio, and its place in the YAML.
_Source = tuple[Step, Path, str]


def _variants(name: str, scenario: Scenario) -> Iterator[tuple[str, list[int | None]]]:
    """Yield the label of each variant of a scenario, and the pause in each of its steps."""
    lists = [step.pause_ms for step in scenario.turns]
    longest = max(lists, key=len)
    for index in range(max(1, len(longest))):
        label = f"{name}-{longest[index]}ms" if longest else name
        yield label, [each[index % len(each)] if each else None for each in lists]


def _built_clip(folder: Path, sources: list[_Source], pauses_ms: list[int | None]) -> tuple[Path, dict[str, Any]]:
    """Build a call's clip unless it exists. Return its file, and the part of its script that depends on the audio."""
    steps = [[step.model_dump(exclude={"audio", "pause_ms"}), file_states.checksum(file)] for step, file, _ in sources]
    file = folder / f"call-{digest(REVISION, steps, pauses_ms)[:32]}.wav"
    notes = file.with_suffix(".json")
    if not (file.exists() and notes.exists()):
        turns = []
        for (step, source, place), pause_ms in zip(sources, pauses_ms, strict=True):
            try:
                turns += [(step, speech) for speech in staging.spoken(source, step, pause_ms)]
            except BadInput as error:
                raise BadInput(f"{place}: {error}") from None
        samples, lines, room_tone = staging.laid_out(turns)
        with replacing(file) as scratch:
            soundfile.write(scratch, to_pcm(samples), staging.RATE_HZ, format="WAV")
        with replacing(notes) as scratch:
            scratch.write_text(json.dumps({"lines": [line.model_dump() for line in lines], "room_tone": room_tone}))
    return file, json.loads(notes.read_text())
