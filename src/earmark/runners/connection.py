"""Reaching a Dask scheduler, or starting a cluster on loopback."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from joblib import cpu_count

from earmark.config.execution import Dask
from earmark.errors import BadInput, EarmarkError

HOST = "127.0.0.1"
CLOSE_S = 5
CONFIG = {
    "distributed.admin.large-graph-warning-threshold": "1TB",  # a clip travels inside its task
    "distributed.nanny.pre-spawn-environ": {},  # which would be set in this process too
}


@contextmanager
def connected(settings: Dask, workers: int) -> Iterator[Any]:
    """A Dask client. `workers` is the size of a local cluster."""
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError:
        raise BadInput("executor=dask needs Dask. Run `pip install 'earmark[dask]'`, or set executor=pool.") from None

    # Dask logs a traceback for each fault that Earmark reports or mends.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(CONFIG))
        place = settings.scheduler or stack.enter_context(
            LocalCluster(  # type: ignore[no-untyped-call]
                host=HOST,
                processes=True,
                n_workers=workers,
                threads_per_worker=max(1, cpu_count() // workers),
                memory_limit=0,
                # With no dashboard, the scheduler still serves HTTP here.
                dashboard_address=f"{HOST}:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            client: Any = Client(place, timeout=settings.wait_s, set_as_default=False)  # type: ignore[no-untyped-call]
        except Exception as error:  # Dask lets the errors of sockets, TLS and its protocol through
            raise EarmarkError(
                f"Cannot reach the Dask scheduler at {settings.scheduler or HOST} ({error}). "
                "Start it, correct dask.scheduler, or set executor=pool."
            ) from None
        try:
            yield client
        finally:
            with suppress(OSError):
                client.close(timeout=CLOSE_S)
