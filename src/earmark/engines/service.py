"""The base classes of engines whose calls can fail in transit and may be billed."""

import datetime
import io
import ipaddress
import json
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self
from urllib.parse import urlsplit

import soundfile
from pydantic import AfterValidator, Field, model_validator

from earmark.audio import Pcm
from earmark.credentials import Variable, key
from earmark.engines.base import Engine, Weights
from earmark.engines.live import Live
from earmark.errors import unknown
from earmark.money import Price, Usage
from earmark.workspace import Locate

WAV_HEADER_BYTES = 44
# A call times out after `timeout_s` plus this many times the length of its audio.
TIMEOUT_PER_AUDIO_S = 2
JOB_TIMEOUT_S = 900  # a job may wait in the provider's queue

Timeout = Annotated[float, Field(gt=0, le=86_400)]


async def _ignore(name: str) -> None:
    pass


@dataclass(frozen=True)
class Call:
    """One attempt at one recording, which is already at the engine's rate."""

    pcm: Pcm
    rate_hz: int
    language: str
    job: str | None  # an id that an earlier attempt stored: fetch its result, and send no audio
    submitted: Callable[[str], Awaitable[None]]  # stores a job's id; await it before polling
    secrets: set[str]  # add any token obtained with the key, so that it is redacted too
    script: str | None = None  # see `corpora.base`
    columns: Mapping[str, str] = field(default_factory=dict)  # the clip's; see `Engine.columns_read`
    # Records an upload or a job that the provider now holds. `Service.deleter` gets it once the answer is stored.
    held: Callable[[str], Awaitable[None]] = _ignore

    def wav(self) -> bytes:
        file = io.BytesIO()
        soundfile.write(file, self.pcm, self.rate_hz, format="WAV")
        return file.getvalue()

    def wav_part(self) -> tuple[str, bytes, str]:
        """Return the audio as the file of a multipart form."""
        return "audio.wav", self.wav(), "audio/wav"

    @cached_property
    def live(self) -> Live:
        return Live(self.pcm, self.rate_hz)


# An Ask makes one attempt, with no retry. It returns the service's whole response as a JSON value, or raises a Fault.
Ask = Callable[[Call], Awaitable[Any]]
# A Delete removes what `Call.held` named, or raises a Fault. What is already gone counts as deleted.
Delete = Callable[[str], Awaitable[None]]


class Service(Engine):
    price: Price | Literal["free"] | None = None
    concurrency: int = Field(default=4, ge=1, le=500)
    attempts: int = Field(default=3, ge=1, le=10)
    timeout_s: Timeout = 60

    # These settings do not affect the transcript, so both `identity` and `source` leave them out.
    OPERATIONAL: ClassVar[frozenset[str]] = frozenset({"price", "concurrency", "attempts", "timeout_s", "key_variable"})
    # Settings that cost extra when they are on, each with advice for a user whose price does not cover it.
    SURCHARGES: ClassVar[dict[str, str]] = {}
    # True if a stream is billed for as long as it is open, so that a stalled one costs more than its audio.
    BILLS_SESSION: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _take_a_list_price(cls, values: Any) -> Any:
        """Set `price` from the preset's best-matching `list_prices` entry, and apply the user's own price on top."""
        if not isinstance(values, dict) or "list_prices" not in values:
            return values
        settings = dict(values)
        listed, own = settings.pop("list_prices"), settings.get("price", {})
        if not listed or not isinstance(own, dict):
            return settings
        if not isinstance(listed, list):
            raise ValueError("list_prices must be a list of prices. To give one of your own, set `price`.")
        engine, prices = cls.model_validate(settings | {"price": "free"}), list(map(Price.model_validate, listed))
        price = min(prices, key=lambda price: len(engine._uncovered(price.covers or {}))).model_dump()
        if "amount" in own:
            price |= {"source": None, "covers": None}
        elif isinstance(own.get("covers"), dict):
            own = own | {"covers": (price["covers"] or {}) | own["covers"]}
        return settings | {"price": price | own}

    @model_validator(mode="after")
    def _refuse_the_price_of_other_settings(self) -> Self:
        if isinstance(price := self.price, Price) and (names := self._uncovered(self._covers(price))):
            changed = ", ".join(f"{name}={json.dumps(self._as_priced(name), default=str)}" for name in names)
            advice = "".join(f" {self.SURCHARGES[name]}" for name in names if name in self.SURCHARGES)
            raise ValueError(
                f"Its price is not for {changed}, so no cap could hold. Set its price.amount to what you pay with "
                f"these settings, in {price.currency} per {price.per_s:g} s, and correct price.covers if you wrote "
                f"one.{advice}"
            )
        return self

    def _covers(self, price: Price) -> dict[str, Any]:
        """Return the settings that a price covers. A price without `covers` applies to the current settings."""
        return {name: self._as_priced(name) for name in self.SURCHARGES} if price.covers is None else price.covers

    def _uncovered(self, covers: dict[str, Any]) -> list[str]:
        if strange := covers.keys() - type(self).model_fields.keys():
            raise ValueError(f"price.covers: {unknown('setting', min(strange), type(self).model_fields)}")
        return [
            name
            for name, allowed in (dict.fromkeys(self.SURCHARGES, False) | covers).items()
            if self._as_priced(name) not in (allowed if isinstance(allowed, list) else [allowed])
            # A loopback address is assumed to be a tunnel to the provider, or a test server.
            and not (name == "url" and is_loopback(self._as_priced(name)))
        ]

    def _as_priced(self, name: str) -> Any:
        """Return a setting as prices see it: for a list such as `keyterms`, only whether it has entries."""
        value = getattr(self, name)
        return bool(value) if isinstance(value, list) else value

    @abstractmethod
    def connect(self, locate: Locate) -> AbstractAsyncContextManager[Ask]:
        """Open the connection once per run. All calls share one event loop, and must never block it."""

    def deleter(self, locate: Locate) -> AbstractAsyncContextManager[Delete | None]:
        """Open a connection for deleting uploads and jobs, if the provider keeps them."""
        return nullcontext()

    def kept(self, response: Any) -> str | None:
        """Return the provider's own copy of an answer, for `deleter`. It is recorded after the call is timed."""
        return None

    def endpoints(self) -> list[str]:
        """Return every address that receives audio or a key."""
        return []

    def key_variables(self) -> list[str]:
        return []

    def check_account(self) -> None:
        """Raise BadInput if a key, or another detail of the account, is missing. A plan needs none of them."""
        for variable in self.key_variables():
            key(variable)

    def taken_rate_hz(self, rate_hz: int) -> int:
        """Return the sample rate at which the service is sent audio that was rendered at `rate_hz`."""
        return rate_hz

    def locale_of(self, language: str) -> str:
        """Return the service's code for a language. Raise BadInput if that would be a guess."""
        return language

    def usage(self, response: Any) -> Usage:
        """Return the usage that a response reports. This must accept any JSON value, since the call may have failed."""
        return Usage()

    def reported_cost(self, price: Price, response: Any) -> float:
        """Return the cost that a response reports, in the price's currency, or 0 if it reports none."""
        return price.of_usage(self.usage(response))

    def cut_short(self, response: Any) -> str | None:
        """Return why the transcript in a response is incomplete, or None if it is complete."""
        return None

    def deadline_s(self, duration_s: float) -> float:
        return self.timeout_s + TIMEOUT_PER_AUDIO_S * duration_s

    def lag_ms(self, response: Any, overall_ms: float) -> float:
        """Return the client's worst lag in the timed part of a call. `overall_ms` is the worst in the whole call."""
        return overall_ms

    def needs_approval(self) -> bool:
        return self.price != "free" or not all(map(is_loopback, self.endpoints()))

    def identity(self) -> dict[str, Any]:
        settings = {name: value for name, value in super().identity().items() if name not in self.OPERATIONAL}
        return settings | {"mode": self.MODE}

    def source(self) -> object:
        return self.model_dump(mode="json", exclude=set(self.OPERATIONAL))


def _url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in {"http", "https"} or not parts.hostname or parts.port == 0:
        raise ValueError("Write an address that starts with https:// or http://, for WebSocket and gRPC too.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("An address is stored, so it may hold no password or query. Name a key_variable instead.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


Url = Annotated[str, AfterValidator(_url), Field(validate_default=True)]


class Notice(NamedTuple):
    """What a user should know of a hosted engine before sending it audio."""

    retires: datetime.date | None = None
    terms: str | None = None  # a reported term about benchmarking
    also_heard_by: str | None = None


class Hosted(Service):
    """A model that is served at a URL."""

    url: Url
    key_variable: Variable | None
    model: str
    revision: str | None = None  # change it to transcribe again after the provider updates the model
    # These three are only shown, so they are left out of dumps, identities and keys. A preset gives the date by model
    # and the other two by domain, so that none is shown once an override has made it untrue.
    retires: datetime.date | dict[str, datetime.date] | None = Field(default=None, exclude=True)
    terms: str | dict[str, str] | None = Field(default=None, exclude=True)
    also_heard_by: str | dict[str, str] | None = Field(default=None, exclude=True)

    OPERATIONAL = Service.OPERATIONAL | set(Notice._fields)
    # This is None if the provider lists no languages.
    LANGUAGES: ClassVar[list[str] | None] = None

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """Keep a plugin's own setting in the identity if it has the name of a notice, such as `terms`."""
        super().__pydantic_init_subclass__(**options)
        cls.OPERATIONAL -= {name for name in Notice._fields if not cls.model_fields[name].exclude}

    def notice(self) -> Notice:
        """Return what holds for this model and address. A loopback address is assumed to lead to the provider."""
        host = f".{urlsplit(self.url).hostname}"

        def applies(name: str, key: str) -> bool:
            return key == self.model if name == "retires" else host.endswith(f".{key}") or is_loopback(self.url)

        found: dict[str, Any] = {name: getattr(self, name) for name in Notice._fields if name in self.OPERATIONAL}
        for name, given in found.items():
            if isinstance(given, dict):
                found[name] = next((value for key, value in given.items() if applies(name, key)), None)
        return Notice(**found)

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        return Weights(None, languages=self.LANGUAGES)

    def endpoints(self) -> list[str]:
        return [self.url]

    def key_variables(self) -> list[str]:
        return [self.key_variable] if self.key_variable else []


def price_of(engine: Engine) -> Price | None:
    return engine.price if isinstance(engine, Service) and isinstance(engine.price, Price) else None


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def wav_bytes(duration_s: float, rate_hz: int) -> int:
    return WAV_HEADER_BYTES + 2 * round(duration_s * rate_hz)
