"""A child process that loads something once, then does one job at a time. Its crash or hang harms nothing else.

It is no `multiprocessing` child, since a Dask worker is a daemon and may have none. Jobs and replies pass as
bytes, so that a process which only hands them on imports no engine.
"""

import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import psutil

from earmark.errors import EarmarkError

LOAD_TIMEOUT_S = 3_600  # which may include a download
TICK_S = 0.5

# Called in the child with its number of threads. Returns what it tells of itself, and the function that does a job.
Role = Callable[[int], tuple[Any, Callable[[Any], Any]]]


class Died(Exception):
    """The process ended during a job."""


class Hung(Exception):
    """The job's time ran out, and the process was ended."""


class Process:
    def __init__(self, role: bytes, threads: int, environment: Mapping[str, str] = os.environ) -> None:
        self._role, self._threads = role, threads
        # numpy would otherwise start a thread for every core.
        self._environment = {**environment, "OPENBLAS_NUM_THREADS": str(threads)}
        self._child: subprocess.Popen[bytes] | None = None
        self._greeting = b""
        self._closed = False
        self._busy, self._changing = threading.RLock(), threading.Lock()

    def start(self) -> bytes:
        """Load the role unless it is loaded, and return what it told of itself."""
        with self._busy:
            if self._child is None or self._child.poll() is not None:
                self._spawn()
                try:
                    self._greeting = self._exchange((sys.path, self._role, self._threads), LOAD_TIMEOUT_S)
                except Died:
                    raise EarmarkError(
                        "A worker died while loading. If memory is short, use fewer workers. "
                        "Otherwise, check the engine's model and installation."
                    ) from None
                except Hung:
                    raise EarmarkError(f"A worker took over {LOAD_TIMEOUT_S} s to load. Check the model.") from None
            return self._greeting

    def call(self, job: bytes, timeout_s: float) -> bytes:
        """Raises Died or Hung, after which the next call gets a new process."""
        with self._busy:
            self.start()
            return self._exchange(job, timeout_s)

    def close(self) -> None:
        """May be called from any thread, and during a job."""
        with self._changing:
            self._closed = True
        self._kill()
        with self._busy:
            self._reap()

    def _spawn(self) -> None:
        self._reap()
        with self._changing:
            if self._closed:
                raise EarmarkError("The run has ended.")
            # Ctrl-C during the imports would print a traceback.
            deaf = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
            command = [sys.executable, "-P", "-c", f"{deaf}; import {__name__} as process; process.serve()"]
            self._child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment
            )

    def _exchange(self, message: object, timeout_s: float) -> bytes:
        child, over, late = self._child, threading.Event(), threading.Event()
        assert child is not None
        assert child.stdin is not None
        assert child.stdout is not None

        def watch() -> None:
            # Counted in ticks, so that the time for which the whole run was suspended is held against no clip.
            if not any(over.wait(TICK_S) for _ in range(math.ceil(timeout_s / TICK_S))):
                late.set()
                self._kill()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            pickle.dump(message, child.stdin)
            child.stdin.flush()
            reply: bytes | EarmarkError = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._reap()
            raise (Hung if late.is_set() else Died)() from None
        finally:
            over.set()
            watcher.join()
        if isinstance(reply, EarmarkError) or late.is_set():
            self._reap()
        if isinstance(reply, EarmarkError):
            raise reply
        return reply

    def _kill(self) -> None:
        if (child := self._child) and child.poll() is None:
            with suppress(psutil.Error):
                for descendant in psutil.Process(child.pid).children(recursive=True):
                    descendant.kill()
            child.kill()

    def _reap(self) -> None:
        self._kill()
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.wait()


def serve() -> None:
    """The child's side. It leaves Ctrl-C to its parent, and ends with it even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever an engine prints or reads must stay out of those two.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(1)

    def reply(message: bytes | EarmarkError) -> None:
        pickle.dump(message, replies)
        replies.flush()

    threading.Thread(target=listen, daemon=True).start()
    try:
        sys.path[:], role, threads = inbox.get()
        try:
            greeting, work = pickle.loads(role)(threads)
        except (EarmarkError, ImportError) as error:
            reply(error if isinstance(error, EarmarkError) else EarmarkError(f"{error}. Install it for the worker."))
            return
        reply(pickle.dumps(greeting))
        while True:
            reply(pickle.dumps(work(pickle.loads(inbox.get()))))
    except Exception:  # shown here, since the parent learns only that this process died
        sys.excepthook(*sys.exc_info())
    finally:
        # A thread that an engine left running must not keep a failed process alive.
        os._exit(1)
