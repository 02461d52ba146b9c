"""A worker loads something once, then does one task at a time. In a child process, a crash or hang harms no other.

`multiprocessing` is not used, since it lets no Dask worker have a child. Tasks and replies pass as
bytes, so that a process which only hands them on imports no engine.
"""

import math
import os
import pickle
import queue
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

from earmark.errors import EarmarkError
from earmark.io.processes import kill_with_descendants

LOAD_TIMEOUT_S = 3_600  # which may include a download
TICK_S = 0.5

# A role is called once with its number of threads. It returns information on itself, and the function for a task.
Role = Callable[[int], tuple[Any, Callable[[Any], Any]]]


class Died(Exception):
    """The process ended during a task."""


class Hung(Exception):
    """The task's time ran out, and the process was ended."""


class Lost(Exception):
    """The task did not reach the worker, or its reply did not come back."""


class GpuFault(EarmarkError):
    """The GPU ran out of memory or failed, which is never blamed on a task. A child process then ends."""


class Worker(ABC):
    @abstractmethod
    def start(self) -> bytes:
        """Load the role unless it is loaded, and return the information that it gave."""

    @abstractmethod
    def call(self, task: bytes, timeout_s: float) -> bytes:
        """Return the reply, or raise Died, Hung or Lost. The next call then loads the role again."""

    def unload(self) -> None:  # noqa: B027
        """Free the memory of an idle worker."""

    def close(self) -> None:  # noqa: B027
        """This may be called from any thread, and during a task."""


class InProcess(Worker):
    """It starts at once and can be debugged, but cannot stop a task that hangs or crashes."""

    def __init__(self, role: Role, threads: int) -> None:
        self._load = cache(partial(role, threads))

    def start(self) -> bytes:
        return pickle.dumps(self._load()[0])

    def call(self, task: bytes, timeout_s: float) -> bytes:
        return pickle.dumps(self._load()[1](pickle.loads(task)))


class Process(Worker):
    def __init__(self, role: bytes, threads: int, environment: Mapping[str, str] = os.environ) -> None:
        self._role, self._threads = role, threads
        # numpy would otherwise start a thread for every core.
        self._environment = {**environment, "OPENBLAS_NUM_THREADS": str(threads)}
        self._child: subprocess.Popen[bytes] | None = None
        self._info = b""
        self._closed = False
        self._busy, self._changing = threading.RLock(), threading.Lock()

    def start(self) -> bytes:
        with self._busy:
            if self._child is None or self._child.poll() is not None:
                self._spawn()
                try:
                    self._info = self._exchange((sys.path, self._role, self._threads), LOAD_TIMEOUT_S)
                except Died:
                    raise EarmarkError(
                        "A worker died while loading. If memory is short, use fewer workers. "
                        "Otherwise, check the engine's model and installation."
                    ) from None
                except Hung:
                    raise EarmarkError(f"A worker took over {LOAD_TIMEOUT_S} s to load. Check the model.") from None
            return self._info

    def call(self, task: bytes, timeout_s: float) -> bytes:
        with self._busy:
            self.start()
            return self._exchange(task, timeout_s)

    def unload(self) -> None:
        with self._busy:
            self._reap()

    def close(self) -> None:
        with self._changing:
            self._closed = True
        self._kill()
        self.unload()

    def _spawn(self) -> None:
        self._reap()
        with self._changing:
            if self._closed:
                raise EarmarkError("The run has ended.")
            # The child leaves Ctrl-C to its parent from its first line, or its imports could print a traceback.
            ignore = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
            command = [sys.executable, "-P", "-c", f"{ignore}; import {__name__} as process; process.serve()"]
            self._child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment
            )

    def _exchange(self, message: object, timeout_s: float) -> bytes:
        child, over, late = self._child, threading.Event(), threading.Event()
        assert child is not None
        assert child.stdin is not None
        assert child.stdout is not None

        def watch() -> None:
            # Time is counted in ticks, so that suspending the whole run does not make a clip look hung.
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
        if child := self._child:
            kill_with_descendants(child)

    def _reap(self) -> None:
        self._kill()
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.wait()


def serve() -> None:
    """Run the child's side. It ends with its parent, even if that is killed."""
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
            info, work = pickle.loads(role)(threads)
        except (EarmarkError, ImportError) as error:
            reply(error if isinstance(error, EarmarkError) else EarmarkError(f"{error}. Install it for the worker."))
            return
        reply(pickle.dumps(info))
        while True:
            reply(pickle.dumps(work(pickle.loads(inbox.get()))))
    except GpuFault as fault:
        reply(fault)
    except Exception:  # shown here, since the parent learns only that this process died
        sys.excepthook(*sys.exc_info())
    finally:
        # A thread that an engine left running must not keep a failed process alive.
        os._exit(1)
