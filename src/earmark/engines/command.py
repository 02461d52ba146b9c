"""An engine that runs the user's program on a WAV file. The program prints the transcript, or JSON with `diarize`."""

import asyncio
import json
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from earmark import programs
from earmark.engines import placeholders
from earmark.engines.faults import Fatal, Rejected
from earmark.engines.own import Opaque
from earmark.engines.service import Ask, Call, Service
from earmark.errors import BadInput, EarmarkError
from earmark.exchange import console
from earmark.io.file_states import Watch
from earmark.money import Price
from earmark.programs import INPUT, Arguments
from earmark.workspace import Locate

# These placeholders are no columns. Their values are part of every key already.
ALWAYS = {"input", "language"}


class Command(Opaque, Service):
    command: Arguments
    price: Price | Literal["free"] | None = "free"
    concurrency: int = Field(default=1, ge=1, le=500)
    # A program that failed or timed out is not retried.
    attempts: Literal[1] = 1

    @model_validator(mode="after")
    def _names_its_input(self) -> Self:
        if "input" not in placeholders.names(self.command):
            raise ValueError(f"Put '{INPUT}' in the command, for the WAV file that it reads.")
        return self

    @model_validator(mode="after")
    def _runs_no_column(self) -> Self:
        if names := sorted(set(placeholders.names(placeholders.code_in(self.command))) - ALWAYS):
            name = names[0]
            raise ValueError(
                f"{{{name}}} would put a clip's text into code that is run. Pass it as an argument of its own, as in "
                f"""[sh, -c, 'asr "$1" "$2"', sh, '{INPUT}', '{{{name}}}']. """
                f"If the braces belong to the code, write {{{{{name}}}}}."
            )
        return self

    def templates(self) -> list[str]:
        return self.command

    def columns_read(self) -> list[str]:
        return [name for name in placeholders.names(self.command) if name not in ALWAYS]

    def identity(self) -> dict[str, Any]:
        unescaped = [placeholders.filled(argument, {}) for argument in self.command]
        return super().identity() | {"command": self.command_digest(unescaped)}

    @staticmethod
    def spoken(text: str) -> str:
        return console.spoken(text)

    def cut_short(self, response: Any) -> str | None:
        if isinstance(response, str) and console.moves_cursor(response):
            return "The program moves the cursor to redraw its output. Make it print progress to stderr, or not at all."
        return None

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        watch = Watch(map(locate, self.files))

        def run(call: Call) -> str:
            """Run the program. If a listed file changes before it ends, raise Fatal so that nothing is stored."""
            if changed := watch.changed():
                raise Fatal(programs.changed_during_run(changed), billed=False)
            try:
                return output(call)
            finally:
                if changed := watch.changed():
                    raise Fatal(programs.changed_during_run(changed))

        def output(call: Call) -> str:
            with TemporaryDirectory(prefix="earmark-") as folder:
                given = Path(folder, "input.wav")
                given.write_bytes(call.wav())
                values = {**call.columns, "input": str(given), "language": call.language}
                if any("\0" in value for value in values.values()):
                    raise Rejected("A column of this clip holds a NUL character, which no argument can. Remove it.")
                timeout_s = self.deadline_s(len(call.pcm) / call.rate_hz)
                try:
                    files, (name, *arguments) = self.located(locate), self.command
                    arguments = [str(files.get(each) or placeholders.filled(each, values)) for each in arguments]
                    printed = programs.run([name, *arguments], {}, locate, timeout_s)
                    return console.decoded(printed)
                except BadInput as error:
                    raise Fatal(str(error), billed=False) from None
                except EarmarkError as error:
                    raise Rejected(str(error)) from None

        async def ask(call: Call) -> Any:
            printed = await asyncio.get_running_loop().run_in_executor(threads, run, call)
            try:
                return json.loads(console.spoken(printed)) if self.diarize else printed
            except ValueError:
                raise Rejected(f"With `diarize` it must print JSON with `segments`, not: {printed}") from None

        with ThreadPoolExecutor(self.concurrency) as threads:
            yield ask
