"""gRPC channels, streams and statuses. It needs grpcio, so adapters import it inside `connect`."""

import asyncio
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import grpc
from google.protobuf.json_format import MessageToDict

from earmark.engines.faults import Fatal, Fault, Rejected, Throttled, Transient, Unreachable
from earmark.engines.live import Live
from earmark.engines.service import is_loopback
from earmark.engines.streaming import Streaming

Error = grpc.aio.AioRpcError

OPTIONS = [
    # gRPC's own retries would send the audio again without counting toward the budget.
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", -1),
    # Calls fail at once while a channel waits to reconnect, by default for up to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
]
# grpcio's message starts with one of these if the call never left this machine.
UNSENT = ("failed to connect to all addresses", "DNS resolution failed", "errors resolving")
MASK = "Internal error from Core"


def channel(url: str, roots: bytes | None = None) -> grpc.aio.Channel:
    parts = urlsplit(url)
    secure = parts.scheme == "https"
    target = "dns:///" + (parts.netloc if parts.port else f"{parts.netloc}:{443 if secure else 80}")
    # Audio for this machine needs no approval, so it must not leave through a proxy.
    options = [*OPTIONS, ("grpc.enable_http_proxy", int(not is_loopback(url)))]
    if secure:
        return grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(roots), options)
    return grpc.aio.insecure_channel(target, options)


def fault(error: Error, *, streaming: bool = False, answered: bool = False) -> Fault:
    """Convert a gRPC error to a Fault. An accepted stream is billed, so only a refusal before any answer is free."""
    code, details = error.code().name, error.details() or ""
    message = f"gRPC {code}: {details}"
    if code in {"UNAUTHENTICATED", "PERMISSION_DENIED", "UNIMPLEMENTED", "NOT_FOUND"}:
        return Fatal(message, billed=answered)
    if code in {"INVALID_ARGUMENT", "OUT_OF_RANGE"} or "message larger than max" in details:
        return Rejected(message, billed=streaming)
    if code == "RESOURCE_EXHAUSTED" and not answered:
        return Throttled(message, billed=False)
    if code == "UNAVAILABLE" and details.startswith(UNSENT):
        return Unreachable(message, billed=False)
    return Transient(message)


def as_json(message: Any) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True)


async def stream(
    engine: Streaming,
    call: "grpc.aio.StreamStreamCall[Any, Any]",
    live: Live,
    options: Any,
    audio: Callable[[bytes], Any],
) -> Any:
    """Send the options and the audio, half-close, and read until the server ends the call. Returns the response."""

    async def send() -> None:
        # This returns once the connection is up, so the handshake is not timed.
        await call.write(options)
        async for chunk in live.chunks(engine.chunk_ms):
            await call.write(audio(chunk))
        await call.done_writing()

    async def receive() -> None:
        async for message in call:
            live.record(as_json(message))

    try:
        await live.duplex(send(), receive())
    except Error as error:
        status = await _unmasked(call, error)
        raise fault(status, streaming=True, answered=bool(live.response()["events"])) from status
    except asyncio.InvalidStateError:
        raise Transient("The server ended the stream before the audio did.") from None
    finally:
        call.cancel()
    response = live.response()
    engine.check_ended(response)
    return response


async def _unmasked(call: "grpc.aio.StreamStreamCall[Any, Any]", error: Error) -> Error:
    """Wait for the server's status. grpcio reports its own error first if a write races with the server's refusal."""
    for _ in range(50):
        if error.details() != MASK:
            break
        await asyncio.sleep(0.01)
        error = Error(await call.code(), grpc.aio.Metadata(), grpc.aio.Metadata(), await call.details())
    return error
