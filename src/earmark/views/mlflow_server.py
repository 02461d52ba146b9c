"""Serving a workspace's MLflow store on loopback."""

import os
import shlex
import socket
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import psutil

from earmark.errors import BadInput, EarmarkError
from earmark.store.mlflow_secrets import hidden, without_login
from earmark.store.mlflow_store import VIEW_NAME, Store

HOST = "127.0.0.1"
USUAL_PORT = 5000
LAST_LINES_S = 5  # how long to wait for the server's last output after it stops
LEAN = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_LOGGING_LEVEL": "WARNING", "PYTHONWARNINGS": "ignore"}


def runs_page(server: str, experiment_id: str) -> str:
    """Return the URL of the experiment's runs. Without the query, MLflow opens its tracing page and hides metrics."""
    query = f"workflowType=machine_learning&compareRunsMode=CHART&viewStateShareKey={VIEW_NAME}"
    return f"{without_login(server).rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"


@contextmanager
def serving(store: Store, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Yield the server's address once it answers, and its process."""
    with _plugin() as path, _serving(store, _free(port), path) as served:
        yield served


@contextmanager
def _plugin() -> Iterator[str]:
    """Yield a PYTHONPATH on which MLflow finds the app `earmark`, which is of no use to any other server."""
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, "earmark_ui-0.dist-info")).mkdir()
        (folder / "METADATA").write_text("Name: earmark-ui\nVersion: 0\n")
        (folder / "entry_points.txt").write_text("[mlflow.app]\nearmark = earmark.views.mlflow_app:create_app\n")
        yield os.pathsep.join(filter(None, [scratch, os.environ.get("PYTHONPATH")]))


@contextmanager
def _serving(store: Store, port: int, path: str) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    command = [sys.executable, "-m", "mlflow", "server", "--app-name", "earmark", "--no-serve-artifacts"]
    command += ["--default-artifact-root", store.artifacts.as_uri()]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    # Python and uvicorn would both import from the working directory, and so run an mlflow.py of the workspace.
    command += ["--uvicorn-opts", shlex.join(["--log-level", "warning", "--app-dir", sysconfig.get_path("purelib")])]
    # The URI may hold a password, and every user of the machine can read a command line.
    environment = os.environ | LEAN | {"MLFLOW_BACKEND_STORE_URI": store.uri, "PYTHONSAFEPATH": "1", "PYTHONPATH": path}
    server = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    relay = threading.Thread(target=_relay, args=[server.stderr], daemon=True)
    relay.start()
    try:
        while not _answers(port):
            if server.poll() is not None:
                raise EarmarkError("The MLflow server stopped. Its reason is above.")
            time.sleep(0.3)
        yield f"http://{HOST}:{port}", server
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                process.terminate()
        server.wait()
        relay.join(LAST_LINES_S)


def _relay(errors: IO[bytes]) -> None:
    with errors:
        for line in errors:
            sys.stderr.write(hidden(line.decode(errors="replace")))


def _free(port: int | None) -> int:
    for candidate in [port] if port else [USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server((HOST, candidate)) as probe:
            return int(probe.getsockname()[1])
    raise BadInput(f"Port {port} is taken. Choose another with --port.")


def _answers(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
