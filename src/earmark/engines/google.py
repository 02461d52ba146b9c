"""Google Cloud Speech-to-Text v2, for files of up to a minute."""

import base64
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Literal
from urllib.parse import quote

from pydantic import Field

from earmark.credentials import Variable, key
from earmark.engines.base import TakesKeyterms
from earmark.engines.connections import http_client
from earmark.engines.diarizing import Surcharged, turns_of
from earmark.engines.faults import Fatal, Fault, Transient
from earmark.engines.google_account import ServiceAccount
from earmark.engines.placeholders import filled_terms
from earmark.engines.regional import Regional
from earmark.engines.rest import Api, Batch, Refusal
from earmark.engines.service import Call, Url
from earmark.errors import BadInput
from earmark.exchange.providers import google as replies
from earmark.exchange.segments import Segment
from earmark.money import Usage
from earmark.turns import Turn
from earmark.workspace import Locate

if TYPE_CHECKING:
    import httpx2

US = "https://us-speech.googleapis.com"
GOOGLE = re.compile(r"https://(?:(?P<location>[a-z0-9-]+)-)?speech\.googleapis\.com")
CANCELLED = 499


class Google(TakesKeyterms, Surcharged, Regional, Batch):
    url: Url = US
    key_variable: Variable = "GOOGLE_APPLICATION_CREDENTIALS"
    # What the variable holds: the path of a service account's key, or an access token.
    credentials: Literal["file", "token"] = "file"
    project: str | None = Field(default=None, coerce_numbers_to_str=True)  # by default, the service account's
    model: str = "chirp_3"

    CODES: ClassVar[dict[str, str]] = {"he": "iw", "nb": "no", "zh": "cmn"}
    NEEDS: ClassVar[dict[str, str]] = {"google.auth": "google"}
    OPERATIONAL = Batch.OPERATIONAL | {"credentials", "project"}
    SURCHARGES = Surcharged.SURCHARGES | {"keyterms": "We could not confirm that adaptation is free."}

    def _service(self) -> str:
        return US if GOOGLE.fullmatch(self.url) else self.url

    def _account(self) -> tuple[str, Callable[[], str]]:
        """Return the project, and a function that gives a current access token."""
        account = ServiceAccount(self.key_variable) if self.credentials == "file" else None
        if not (project := self.project or (account and account.project)):
            raise BadInput(f"An engine of kind {self.kind} needs a Google Cloud project. Set its `project`.")
        return project, account.token if account else lambda: key(self.key_variable)

    def check_account(self) -> None:
        _, token = self._account()
        token()

    def location(self) -> str:
        own = GOOGLE.fullmatch(self.url)
        return (own["location"] or "global") if own else "us"

    @asynccontextmanager
    async def api(self, locate: Locate) -> AsyncIterator[Api]:
        project, token = self._account()
        name = quote(project, safe=":")
        # A person's token belongs to no project, so the request must name the one whose quota it uses.
        headers = {"x-goog-user-project": name} if self.credentials == "token" else {}
        async with http_client(self.url, headers=headers) as http:
            yield _Session(http, f"{self.url}/v2/projects/{name}/locations/{self.location()}", self.refusal, token)

    def taken_rate_hz(self, rate_hz: int) -> int:
        return min(max(rate_hz, 8_000), 48_000)

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        # A minute at 48 kHz is also within the limit of 10 MB.
        return "at most 60 s" if duration_s > 60 else None

    def usage(self, response: Any) -> Usage:
        return Usage(replies.billed_s(response))

    @classmethod
    def text(cls, response: Any) -> str:
        # Google leaves out empty fields, so a reply to silence has only its metadata.
        if response.keys().isdisjoint({"results", "metadata"}):
            raise ValueError("The reply has neither results nor metadata.")
        return replies.text(response)

    @classmethod
    def timed(cls, response: Any) -> list[Segment]:
        return replies.listed_words(response) or replies.segments(response)

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        return turns_of(cls.timed(response))

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        # A bad setting and bad audio have the same status, and only the message tells them apart.
        if status == 400 and not re.search(r"\baudio\b|file is empty", str(body), re.IGNORECASE):
            return Fatal
        return Transient if status == CANCELLED else None

    async def ask(self, api: Api, call: Call) -> Any:
        config = {"model": self.model, "languageCodes": [self.locale_of(call.language)], "autoDecodingConfig": {}}
        # Google says that word times make Chirp's text worse, so only speaker labels ask for them.
        if self.diarize:
            config["features"] = {"enableWordTimeOffsets": True, "diarizationConfig": {}}
        if phrases := [{"value": term} for term in filled_terms(self.keyterms, call.columns)]:
            config["adaptation"] = {"phraseSets": [{"inlinePhraseSet": {"phrases": phrases}}]}
        body = {"config": config, "content": base64.b64encode(call.wav()).decode()}
        return await api.request("POST", "/recognizers/_:recognize", json=body)


class _Session(Api):
    def __init__(self, http: "httpx2.AsyncClient", url: str, refusal: Refusal, token: Callable[[], str]) -> None:
        super().__init__(http, url, refusal)
        self._token = token

    async def request(self, method: str, path: str, **options: Any) -> Any:
        self.secrets.add(token := self._token())
        return await super().request(method, path, headers={"Authorization": f"Bearer {token}"}, **options)
