"""The toy recognizer on a machine where things go wrong. `sun sun` hangs it; `fox fox` kills its Dask worker.

A file named `broken` in its working directory makes it fail on any audio.
"""

import os
import re
import signal
import time
from pathlib import Path

from tones import ToneReader


def fail(how, request):
    with Path(f"{os.environ['TONES_CALLS']}.broken").open("a") as calls:
        calls.write(f"{request.seed}\n")
    if how == "dies":
        os._exit(1)
    raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")


class Troubled(ToneReader):
    def runtime(self):
        return os.environ.get("TONES_MACHINE", "the client")

    def load(self, locate, threads):
        recognizer = super().load(locate, threads)
        with Path(f"{os.environ['TONES_CALLS']}.loads").open("a") as loads:
            loads.write(f"{self.runtime()}\n")

        def recognize(request):
            print("An engine may print.")
            if (broken := Path("broken")).exists():
                fail(broken.read_text(), request)
            response = recognizer(request)
            if response["words"] == ["sun", "sun"]:
                re.fullmatch(r"(a+)+b", "a" * 99)  # holds the interpreter's lock, as native code may
            if response["words"] == ["fox", "fox"] and "TONES_MACHINE" in os.environ:
                os.kill(os.getppid(), signal.SIGKILL)
                time.sleep(60)
            if (stall := Path("stall")).exists():
                stall.rename("stalled")
                time.sleep(600)
            return response

        return recognize
