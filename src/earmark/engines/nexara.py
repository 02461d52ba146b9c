"""Nexara's transcription of files."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, ClassVar

from earmark.credentials import Variable, key
from earmark.engines.connections import http_client
from earmark.engines.faults import Fatal, Transient, of_connection, of_status
from earmark.engines.openai import OpenAiFormat, answer, parsed
from earmark.engines.service import Ask, Call, Hosted, Url, wav_bytes
from earmark.money import Usage, reported
from earmark.workspace import Locate


class Nexara(OpenAiFormat, Hosted):
    """`prompt` and `profanity_filter` are not offered, since Nexara bills each on top of the price."""

    url: Url = "https://api.nexara.ru/v1"
    key_variable: Variable = "NEXARA_API_KEY"
    model: str = "whisper-1"

    NEEDS: ClassVar[dict[str, str]] = {"nexara": "nexara"}

    def usage(self, response: Any) -> Usage:
        return Usage(reported(response, "duration"))

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        if self.diarize and duration_s < 3:
            return "at least 3 s for speaker labels"
        if duration_s < 0.3:
            return "at least 0.3 s"
        return "at most 1 GB" if wav_bytes(duration_s, rate_hz) > 10**9 else None

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        # The SDK's top layer drops Retry-After and the fields that it does not know, and under NEXARA_USE_MOCK it
        # makes transcripts up. The two layers beneath it do none of that.
        import httpx
        from nexara import APIConnectionError, NexaraValidationError
        from nexara._http import AsyncHttpxTransport
        from nexara._validation import validate_and_build_form

        async def check(reply: httpx.Response) -> None:
            if not reply.is_success:
                raise of_status(reply.status_code, parsed(await reply.aread()), reply.headers.get("retry-after"))

        async with http_client(self.url, event_hooks={"response": [check]}) as http:
            transport = AsyncHttpxTransport(
                api_key=key(self.key_variable), base_url=self.url, max_retries=0, http_client=http
            )

            async def ask(call: Call) -> Any:
                wav = call.wav()
                try:
                    form = validate_and_build_form(
                        task="diarize" if self.diarize else "transcribe",
                        file=wav,
                        model=self.model,
                        language=call.language,
                    )
                    reply = await transport.request("POST", "/audio/transcriptions", form=form, file=wav)
                except NexaraValidationError as error:
                    # The SDK validates only the settings, so every clip would fail.
                    raise Fatal(str(error), billed=False) from None
                except APIConnectionError as error:
                    raise of_connection(error.__cause__ or error) from None
                except ValueError as error:
                    raise Transient(f"The reply is not whole JSON: {error}") from None
                return answer(reply.body)

            yield ask
