"""The YAML in which a user writes scenarios."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveInt, ValidationError, model_validator

from earmark.agents.recording import Purpose
from earmark.agents.script import Patience
from earmark.errors import BadInput, refuse_all
from earmark.settings import Settings
from earmark.tables import read_yaml

OVERLAPPING = ("interruption", "backchannel")

PausesMs = Annotated[
    list[Annotated[int, Field(ge=50, le=30_000)]],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
]


class Step(Settings):
    audio: str
    channel: PositiveInt | None = None
    start_s: float = Field(default=0, ge=0)
    end_s: float | None = None
    text: str = ""
    speaker: str | None = None
    purpose: Purpose = "speech"
    pause_at_s: float | None = None
    pause_ms: PausesMs = Field(default=[])
    after_ms: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.after_ms is None) == (self.purpose in OVERLAPPING):
            raise ValueError("after_ms goes with the purpose interruption or backchannel. Give both, or neither.")
        if (self.pause_at_s is None) == bool(self.pause_ms):
            raise ValueError("A pause needs its place, pause_at_s, and its lengths, pause_ms. Give both, or neither.")
        if self.pause_at_s is not None and not self.start_s < self.pause_at_s < (self.end_s or float("inf")):
            raise ValueError("pause_at_s counts from the start of the file. Put it between start_s and end_s.")
        if len(set(self.pause_ms)) < len(self.pause_ms):
            raise ValueError("pause_ms lists a length twice. Set the scenario's `repeats` instead.")
        if self.pause_ms and self.purpose in {"backchannel", "unintelligible"}:
            raise ValueError(f"A turn with the purpose {self.purpose} takes no pause. Remove it.")
        return self


class Scenario(Settings):
    turns: list[Step] = Field(min_length=1)
    greeting: bool = False
    repeats: int = Field(default=1, ge=1, le=1000)

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if self.turns[0].purpose in OVERLAPPING and not self.greeting:
            raise ValueError("The first turn has nothing to talk over. Put a turn before it, or set `greeting: true`.")
        if len({len(turn.pause_ms) for turn in self.turns} - {0, 1}) > 1:
            raise ValueError("Each call takes the next length from every pause_ms. Make the lists equally long.")
        return self


class ScenarioFile(Settings):
    scenarios: dict[str, Scenario] = Field(min_length=1)
    patience: Patience = Patience()
    fillers: list[str] = Field(default=[])
    ask_again: list[str] = Field(default=[])


class Document:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = read_yaml(path, "rt")  # "rt" keeps the line numbers
        if not isinstance(self._values, dict):
            raise BadInput(f"{path} holds no scenarios. Write `scenarios:`, and under it a name with its `turns`.")
        try:
            self.content = ScenarioFile.model_validate(self._values)
        except ValidationError as error:
            problems = [
                (self.place(*each["loc"]), each["msg"].removeprefix("Value error, ")) for each in error.errors()
            ]
            refuse_all([f"{place}: {message}" for place, message in problems])

    def place(self, *keys: str | int) -> str:
        """Describe a place for an error message: the file, the nearest line, and the last key if it is a name."""
        node: Any = self._values
        line = 0
        for key in keys:
            try:
                line, node = node.lc.data[key][0], node[key]
            except (AttributeError, LookupError, TypeError):
                break
        return f"{self._path} line {line + 1}" + (f", {keys[-1]}" if keys and isinstance(keys[-1], str) else "")
