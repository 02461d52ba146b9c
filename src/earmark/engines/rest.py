"""The base classes of engines that are asked with plain HTTP requests: in one request, or through a job."""

import json
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import quote

from earmark.credentials import key
from earmark.engines.connections import http_client
from earmark.engines.faults import Fault, JobLost, Rejected, Transient, of_connection, of_status
from earmark.engines.polling import polled
from earmark.engines.service import JOB_TIMEOUT_S, Ask, Call, Delete, Hosted, Timeout
from earmark.errors import BadInput
from earmark.exchange.segments import MALFORMED
from earmark.workspace import Locate

if TYPE_CHECKING:
    import httpx2

GONE = {404, 410}
Refusal = Callable[[int, Any], type[Fault] | None]


def parsed(body: str | bytes) -> Any:
    """Parse the body as JSON, or return it as text if it is not JSON."""
    try:
        return json.loads(body)
    except ValueError:
        return body if isinstance(body, str) else body.decode(errors="replace")


def field(reply: Any, *path: str) -> str:
    """Return the text at a path in a reply, such as a job's id or its status."""
    value = reply
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    if not value:
        raise Transient(f"The reply holds no {'.'.join(path)}: {reply}")
    return str(value)


def path_of(folder: str, identifier: str) -> str:
    """Return the path of something that a provider named. The name cannot lead out of the folder."""
    return f"{folder}/{quote(identifier, safe='').replace('.', '%2E')}"


class Api:
    """Makes requests under one address. Each returns the reply's parsed body, or raises a Fault."""

    def __init__(self, http: "httpx2.AsyncClient", url: str, refusal: Refusal = lambda *_: None) -> None:
        self._http, self._url, self._refusal = http, url, refusal
        self.secrets: set[str] = set()  # tokens that were obtained with the key

    async def request(self, method: str, path: str, **options: Any) -> Any:
        """Make one request. The options are those of httpx, such as `json`, `files` or `params`."""
        import httpx2

        try:
            reply = await self._http.request(method, self._url + path, **options)
        except httpx2.RequestError as error:
            raise of_connection(error) from None
        body = parsed(reply.content)
        if reply.is_success:
            return body
        fault = of_status(reply.status_code, body, reply.headers.get("retry-after"))
        kind = self._refusal(reply.status_code, body)
        raise fault.as_kind(kind, billed=fault.billed or kind is Transient) if kind else fault

    async def upload(self, path: str, *name: str, **options: Any) -> str:
        """Post audio ahead of its job, which alone is billed. Return the field of the reply that names the upload."""
        try:
            return field(await self.request("POST", path, **options), *name)
        except Fault as fault:
            fault.billed = False
            raise

    async def about_job(self, path: str, **options: Any) -> Any:
        """Get a job's state or its result."""
        try:
            return await self.request("GET", path, **options)
        except Fault as fault:
            if fault.status in GONE:
                raise fault.as_kind(JobLost) from None
            # This request carries no audio, so its rejection is not the clip's fault.
            raise fault.as_kind(Transient) if isinstance(fault, Rejected) else fault from None

    async def delete(self, path: str) -> None:
        try:
            await self.request("DELETE", path)
        except Fault as fault:
            if fault.status not in GONE:
                raise


class Rest(Hosted):
    """What a call records with `Call.held` is a path under `url`, which is deleted once the answer is stored."""

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {key(self.key_variable)}"} if self.key_variable else {}

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        """Return the kind of fault in an error's reply, where it is not the usual one for its status."""
        return None

    @asynccontextmanager
    async def api(self, locate: Locate) -> AsyncIterator[Api]:
        async with http_client(self.url, headers=self.headers()) as http:
            yield Api(http, self.url, self.refusal)

    @abstractmethod
    def _asker(self, api: Api) -> Ask: ...

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        async def checked(call: Call) -> Any:
            try:
                response = await ask(call)
            finally:
                call.secrets.update(api.secrets)
            try:
                self.text(response)
            except (*MALFORMED, BadInput):
                raise Transient(f"HTTP 200 without a transcript: {response}") from None
            return response

        async with self.api(locate) as api:
            ask = self._asker(api)
            yield checked

    @asynccontextmanager
    async def deleter(self, locate: Locate) -> AsyncIterator[Delete | None]:
        async with self.api(locate) as api:
            yield api.delete


class Batch(Rest):
    """A service that answers a file in the same request."""

    @abstractmethod
    async def ask(self, api: Api, call: Call) -> Any:
        """Send the audio, and return the reply."""

    def _asker(self, api: Api) -> Ask:
        return partial(self.ask, api)


class Jobs(Rest):
    """A service that takes a file as a job, and is asked for the result later."""

    # A subclass whose first base is another service must repeat this, since pydantic takes a field from the first base.
    timeout_s: Timeout = JOB_TIMEOUT_S

    MODE = "async"
    POLLS_PER_S: ClassVar[float] = 4
    # The path under which a job is deleted by its id, or None if the provider cannot delete one.
    JOBS: ClassVar[str | None] = None

    @abstractmethod
    async def submit(self, api: Api, call: Call) -> str:
        """Send the audio, and return the job's id."""

    @abstractmethod
    async def poll(self, api: Api, call: Call, job: str) -> Any:
        """Return the job's result, or None while it is not done. Raise JobLost or Rejected if it has failed."""

    def _asker(self, api: Api) -> Ask:
        held = partial(path_of, self.JOBS) if self.JOBS else None
        return polled(partial(self.submit, api), partial(self.poll, api), self.POLLS_PER_S, held)
