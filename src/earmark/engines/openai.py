"""OpenAI's transcription of files, and any server that imitates it."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from earmark.credentials import Variable, key
from earmark.engines.diarizing import Surcharged
from earmark.engines.faults import Fatal, Fault, Transient
from earmark.engines.placeholders import filled, filled_terms
from earmark.engines.rest import Api, Batch
from earmark.engines.service import Call, Hosted, Url, is_loopback, wav_bytes
from earmark.errors import BadInput
from earmark.exchange.providers import openai as replies
from earmark.money import Price, TokenPrice, Usage, reported
from earmark.turns import Turn, of_segments

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# These take `languages` and `keywords`; every other model takes `language`.
SUCCESSORS = ("gpt-transcribe", "gpt-live-transcribe")
DIARIZER = "gpt-4o-transcribe-diarize"
# Retrying does not fix these errors, although the billing ones come with status 429.
FATAL_CODES = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "invalid_api_key",
    "model_not_found",
    "blocked_api_access",  # Groq's limit on spending
    "model_decommissioned",  # Groq
    "invalid_model",  # Mistral
)
# An error about one of these parameters would recur for every clip.
SETTINGS = ("model", "language", "languages", "prompt", "keywords", "response_format", "chunking_strategy")
SHORTEST_S = 0.1
MAX_BYTES = 25_000_000
ACCOUNT_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
# The gpt-4o models stop at this many tokens, and nothing else in the reply shows the cut.
MAX_OUTPUT_TOKENS = 2000
# From OpenAI's model pages, read in January 2027. They apply where a price in USD gives no `per_million_tokens`.
USD_PER_MILLION_TOKENS = {
    "gpt-4o-transcribe": TokenPrice(input=2.5, output=10),
    "gpt-4o-mini-transcribe": TokenPrice(input=1.25, output=5),
}


class OpenAiAccount(Hosted):
    url: Url = Field(default_factory=lambda: os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1")
    key_variable: Variable | None = "OPENAI_API_KEY"

    def _client(self) -> "AsyncOpenAI":
        import openai

        return openai.AsyncOpenAI(
            # Given no key, the SDK would take OPENAI_API_KEY.
            api_key=key(self.key_variable) if self.key_variable else "none",
            base_url=self.url,
            max_retries=0,
            timeout=None,
            # Audio for this machine needs no approval, so it must not leave through a proxy.
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not is_loopback(self.url)),
        )


class OpenAi(OpenAiAccount):
    """The settings and billing that file transcription and Realtime transcription share."""

    prompt: str | None = None
    keywords: list[str] = Field(default=[])

    @model_validator(mode="after")
    def _refuse_hints_that_the_model_lacks(self) -> Self:
        if self.keywords and not self.model.startswith(SUCCESSORS):
            raise ValueError(f"{self.model} takes no keywords. Remove them, or use {' or '.join(SUCCESSORS)}.")
        if self.prompt and self.model.startswith(("gpt-realtime-whisper", DIARIZER)):
            raise ValueError(f"{self.model} takes no prompt. Remove it.")
        return self

    def usage(self, response: Any) -> Usage:
        return usage_of([response])

    def reported_cost(self, price: Price, response: Any) -> float:
        if price.currency == "USD" and not price.per_million_tokens:
            listed = (rates for model, rates in USD_PER_MILLION_TOKENS.items() if self.model.startswith(model))
            price = price.model_copy(update={"per_million_tokens": next(listed, None)})
        return super().reported_cost(price, response)

    def cut_short(self, response: Any) -> str | None:
        # With labels the audio is split into chunks, and `usage` is their sum.
        limited = self.model.removeprefix("openai/").startswith("gpt-4o") and not getattr(self, "diarize", False)
        at_limit = limited and self.usage(response).output_tokens >= MAX_OUTPUT_TOKENS
        if at_limit or response.get("finish_reason") in replies.AT_LIMIT:
            return f"{self.model} stopped at its limit of output tokens. Cut long clips with the condition vad."
        if response.get("finish_reason") in replies.STOPPED:
            return f"{self.model} stopped early ({response['finish_reason']})."
        return None

    def templates(self) -> list[str]:
        return [self.prompt or "", *self.keywords]

    def _options(self, call: Call) -> dict[str, Any]:
        language = call.language
        spoken = {"languages": [language]} if self.model.startswith(SUCCESSORS) else {"language": language}
        hints = {
            "prompt": filled(self.prompt or "", call.columns),
            "keywords": filled_terms(self.keywords, call.columns),
        }
        return {"model": self.model, **spoken, **{name: value for name, value in hints.items() if value}}


class OpenAiFormat(Surcharged):
    """A service whose replies have the format of OpenAI's /audio/transcriptions."""

    COLLECTOR = 3

    @classmethod
    def text(cls, response: Any) -> str:
        return replies.text(response)

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        return of_segments(response["segments"])


class OpenAiFiles(OpenAiFormat, OpenAi, Batch):
    temperature: float | None = Field(default=None, ge=0, le=1)

    @model_validator(mode="after")
    def _refuse_labels_that_the_model_lacks(self) -> Self:
        if self.diarize and self.kind == "openai" and not self.model.startswith(DIARIZER):
            raise ValueError(f"{self.model} labels no speakers. Remove diarize, or use {DIARIZER}.")
        return self

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        if duration_s < SHORTEST_S:
            return f"at least {SHORTEST_S} s"
        if self.model.startswith(DIARIZER) and not self.diarize and duration_s > 30:
            return "at most 30 s"
        if self.model.startswith("gpt-4o") and duration_s > 1400:
            return "at most 1400 s"
        return "at most 25 MB" if wav_bytes(duration_s, rate_hz) > MAX_BYTES else None

    def headers(self) -> dict[str, str]:
        """Add the organization and the project, which decide who is billed."""
        account = {header: os.environ.get(variable, "") for header, variable in ACCOUNT_HEADERS.items()}
        return super().headers() | {header: value for header, value in account.items() if value}

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        return Fatal if is_fatal(body) else None

    def _form(self, call: Call) -> dict[str, Any]:
        labelled = {"response_format": "diarized_json", "chunking_strategy": "auto"}
        options = self._options(call) | (labelled if self.diarize else {"response_format": "json"})
        if self.temperature is not None:
            options["temperature"] = self.temperature
        return {f"{name}[]" if isinstance(value, list) else name: value for name, value in options.items()}

    async def ask(self, api: Api, call: Call) -> Any:
        audio = call.wav_part()
        return answer(await api.request("POST", "/audio/transcriptions", data=self._form(call), files={"file": audio}))


class Dialect(NamedTuple):
    """How a provider differs from a server that only imitates OpenAI."""

    refused: tuple[str, ...] = ()  # settings
    omitted: tuple[str, ...] = ()  # fields of the form
    defaults: Mapping[str, Any] = {}  # for fields of the form
    shortest_s: float = 0
    safe_s: float = math.inf  # the longest audio, unless the engine has a `max_duration_s`
    longest_s: Mapping[str, float] = {}  # by model
    max_bytes: float = math.inf
    two_letter_codes: bool = False
    # These replies would be the same for every clip. Each status has a pattern that its body must hold.
    fatal: Mapping[int, str] = {}


NO_HINTS = ("keywords", "diarize", "prompt")
# Groq, Mistral and OpenRouter refuse these settings with status 400 and no code.
BAD_SETTING = {400: r"unsupported language|prompt length|not a valid model|model (\S+ does not exist|does not support)"}
DIALECTS = {
    # llama-server would sample at 0.8. Some servers drop the rest of a long recording, with no sign in the reply.
    None: Dialect(defaults={"temperature": 0.0}, safe_s=30),
    "groq": Dialect(("keywords", "diarize"), shortest_s=0.01, max_bytes=MAX_BYTES, fatal=BAD_SETTING),
    "mistral": Dialect(NO_HINTS, omitted=("response_format",), two_letter_codes=True, fatal=BAD_SETTING | {422: ""}),
    # OpenRouter accepts a prompt, but many of its hosts ignore it without a sign.
    "openrouter": Dialect(
        NO_HINTS, longest_s={"google/chirp-3": 60}, max_bytes=MAX_BYTES, two_letter_codes=True, fatal=BAD_SETTING
    ),
}


class OpenAiCompatible(OpenAiFiles):
    url: Url
    key_variable: Variable | None = None
    # This is required, since a server can change the weights behind a model name.
    revision: str = Field(min_length=1)
    max_duration_s: float | None = Field(default=None, gt=0)
    dialect: Literal["groq", "mistral", "openrouter"] | None = None
    provider: dict[str, Any] = Field(default={})  # OpenRouter's preferences among the hosts of a model

    OPERATIONAL = OpenAiFiles.OPERATIONAL | {"max_duration_s", "dialect"}
    IDENTITY_IF_SET = frozenset({"provider"})

    @model_validator(mode="before")
    @classmethod
    def _refuse_what_the_dialect_lacks(cls, values: Any) -> Any:
        dialect = str(values.get("dialect")) if isinstance(values, dict) else None
        if dialect in DIALECTS and (given := [name for name in DIALECTS[dialect].refused if values.get(name)]):
            raise ValueError(f"Earmark does not send `{given[0]}` to {dialect}. Remove it.")
        return values

    @model_validator(mode="after")
    def _refuse_what_does_not_fit_openrouter(self) -> Self:
        if self.dialect != "openrouter":
            if self.provider:
                raise ValueError("Only OpenRouter takes `provider`. Remove it, or set `dialect: openrouter`.")
        elif isinstance(self.price, Price) and self.price.currency != "USD":
            raise ValueError("OpenRouter reports each call's cost in USD. Give its price in USD too.")
        return self

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        dialect = DIALECTS[self.dialect]
        longest_s = min(self.max_duration_s or math.inf, dialect.longest_s.get(self.model, math.inf))
        if duration_s > longest_s:
            return f"at most {longest_s:g} s"
        if duration_s > dialect.safe_s and not self.max_duration_s:
            unless = "unless the engine's max_duration_s says that its server transcribes more"
            return f"at most {dialect.safe_s} s, {unless}"
        if duration_s < dialect.shortest_s:
            return f"at least {dialect.shortest_s} s"
        return "at most 25 MB" if wav_bytes(duration_s, rate_hz) > dialect.max_bytes else None

    def locale_of(self, language: str) -> str:
        if DIALECTS[self.dialect].two_letter_codes and len(language) != 2:
            raise BadInput(f"{self.dialect} takes only two-letter language codes, not '{language}'. Leave it out.")
        return language

    def usage(self, response: Any) -> Usage:
        usage = super().usage(response)
        return usage._replace(duration_s=usage.duration_s or reported(response, "usage", "prompt_audio_seconds"))

    def reported_cost(self, price: Price, response: Any) -> float:
        charged = reported(response, "usage", "cost") if price.currency == "USD" else 0.0
        return max(charged, super().reported_cost(price, response))

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        pattern = DIALECTS[self.dialect].fatal.get(status)
        if pattern is not None and re.search(pattern, str(body), re.IGNORECASE):
            return Fatal
        return super().refusal(status, body)

    def _form(self, call: Call) -> dict[str, Any]:
        dialect = DIALECTS[self.dialect]
        form = {name: value for name, value in super()._form(call).items() if name not in dialect.omitted}
        form |= {name: value for name, value in dialect.defaults.items() if name not in form}
        return form | ({"provider": json.dumps(self.provider)} if self.provider else {})

    def headers(self) -> dict[str, str]:
        """Send nothing of the OpenAI account that the environment names."""
        return Batch.headers(self)


def usage_of(replies: Iterable[Any]) -> Usage:
    """Sum the `usage` fields of replies or events."""
    names = "seconds", "input_tokens", "output_tokens"
    counts = ([reported(reply, "usage", name) for name in names] for reply in replies)
    return Usage(*map(sum, zip(*counts, strict=True)))


def answer(body: Any) -> Any:
    """Return the body of an HTTP 200 reply, or raise a Fault if it holds an error or no text."""
    if isinstance(body, dict) and isinstance(body.get("text"), str) and not body.get("error"):
        return body
    raise (Fatal if is_fatal(body) else Transient)(f"HTTP 200 without a transcript: {body}")


def is_fatal(body: Any) -> bool:
    error = body.get("error", body) if isinstance(body, dict) else None
    if not isinstance(error, dict):
        return False
    return error.get("code") in FATAL_CODES or error.get("type") in FATAL_CODES or error.get("param") in SETTINGS
