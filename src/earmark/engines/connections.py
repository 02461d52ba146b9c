"""HTTP and WebSocket clients that send audio and keys only where the study says.

They follow no redirect. Audio for this machine needs no approval, so a loopback address is never reached by a proxy.
"""

import logging
import ssl
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from earmark.engines.faults import Unreachable, of_status, unbilled
from earmark.engines.service import is_loopback

if TYPE_CHECKING:
    import httpx2
    from websockets.asyncio.client import ClientConnection


def http_client(url: str, verify: ssl.SSLContext | bool = True, **options: Any) -> "httpx2.AsyncClient":
    """Return an HTTP client that must be used only for requests to `url`."""
    import httpx2

    limits = httpx2.Limits(max_connections=None)
    # Given a transport, httpx ignores the environment's proxies and still uses its certificates.
    direct = httpx2.AsyncHTTPTransport(verify=verify, limits=limits) if is_loopback(url) else None
    return httpx2.AsyncClient(
        verify=verify, limits=limits, transport=direct, timeout=None, follow_redirects=False, **options
    )


def socket_opener(url: str, **options: Any) -> Callable[[str], Awaitable["ClientConnection"]]:
    """Return a function that opens a WebSocket at a path under `url`, or raises a Fault that is not billed."""
    from websockets.asyncio.client import connect
    from websockets.exceptions import InvalidStatus, WebSocketException

    class Direct(connect):
        def process_redirect(self, exc: Exception) -> Exception:
            return exc

    options |= {
        # Root certificates are loaded once here. Loading them per stream would delay the other streams.
        "ssl": ssl.create_default_context() if url.startswith("https") else None,
        "proxy": None if is_loopback(url) else True,
        # At DEBUG the library logs the handshake, with the key.
        "logger": logging.Logger(__name__, logging.WARNING),
        "ping_interval": None,
        "close_timeout": 1,
    }

    async def opened(path: str) -> "ClientConnection":
        try:
            return await Direct(f"ws{url.removeprefix('http')}{path}", **options)
        except InvalidStatus as error:
            reply = error.response
            # Deepgram gives its reason in a header.
            reasons = [*reply.headers.get_all("dg-error"), bytes(reply.body or b"").decode(errors="replace")]
            retry_after = next(iter(reply.headers.get_all("Retry-After")), None)
            fault = of_status(reply.status_code, " ".join(reasons).strip(), retry_after)
            raise unbilled(fault) from None
        except (OSError, EOFError, WebSocketException) as error:
            raise Unreachable(f"{url}: {type(error).__name__}: {error}", billed=False) from None

    return opened
