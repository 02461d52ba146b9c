"""Distinguishing clips that fail from a broken set-up of an engine, in which every clip would fail.

A set-up's failures are not stored until it has answered a clip, so a working engine needs no extra call. If it
answers none, it is tested on built-in audio, and then either its failures are stored or the set-up is refused.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from earmark.audio import RATE_HZ, resample, to_pcm
from earmark.engines import trial
from earmark.errors import EarmarkError
from earmark.runners.recognition import REMEDY
from earmark.runners.tasks import Task
from earmark.store.journal import Attempt

# With no answer yet, built-in audio is tried after FEW failures, and the set-up is refused by MANY.
FEW, MANY = 3, 30
# The set-up that all of this machine's workers share. On a cluster, it means whichever worker is free.
ANY = ""


class Asked(NamedTuple):
    task: Task
    attempt: Attempt
    setup: str  # the address of a Dask worker that has a set-up of its own, or ANY


# Runs tasks in one set-up, or in ANY.
Run = Callable[[Iterator[Task], str], Iterator[Asked]]
# Gives a Dask worker no more tasks, for the given reason.
Refuse = Callable[[str, str], None]


class SetupCheck:
    def __init__(self, run: Run, refuse: Refuse | None = None) -> None:
        self._run, self._refuse = run, refuse
        self._working: set[str] = set()
        self._held: dict[str, list[Asked]] = {}
        self._patience: dict[str, int] = {}
        self._again: deque[Task] = deque()
        self._all_asked = False

    def attempts(self, tasks: Iterable[Task]) -> Iterator[Attempt]:
        """Yield one attempt for each task, and none from a broken set-up."""
        pending = iter(tasks)
        while self._held or self._again or not self._all_asked:
            for asked in self._run(self._until_doubt(pending), ANY):
                self._held.setdefault(asked.setup, []).append(asked)
                if asked.attempt.error is None:
                    self._working |= {asked.setup, ANY}
                yield from self._released()
            for setup in list(self._held):
                if self._all_asked or self._is_doubtful(setup):
                    self._judge(setup)
            yield from self._released()

    def _until_doubt(self, pending: Iterator[Task]) -> Iterator[Task]:
        while not any(map(self._is_doubtful, self._held)):
            if not (task := self._again.popleft() if self._again else next(pending, None)):
                self._all_asked = True
                return
            yield task

    def _is_doubtful(self, setup: str) -> bool:
        return len(self._held[setup]) >= self._patience.get(setup, FEW)

    def _released(self) -> Iterator[Attempt]:
        for setup in self._working & self._held.keys():
            yield from (asked.attempt for asked in self._held.pop(setup))

    def _judge(self, setup: str) -> None:
        """Accept the set-up, give it more clips, or refuse it."""
        held = self._held[setup]
        errors = [str(asked.attempt.error) for asked in held]
        speech, silence = _trials(held[0].task)
        (spoken,) = self._run(iter([speech]), setup)
        on_speech, on_silence = spoken.attempt.error, None
        if on_speech:
            (quiet,) = self._run(iter([silence]), setup)
            on_silence = quiet.attempt.error
        if _works(errors, on_speech, on_silence):
            self._working.add(setup)
        elif len({*errors, on_speech, on_silence}) > 1 and len(held) < MANY and not self._all_asked:
            # It does not fail alike on all audio, so it may yet answer a clip.
            self._patience[setup] = MANY
        else:
            reason = (
                f"The engine answered no clip, and failed on a built-in sample too: {errors[0]}\n"
                f"No failure was stored. {REMEDY}"
            )
            if not self._refuse or spoken.setup == ANY:
                raise EarmarkError(reason)
            self._refuse(spoken.setup, reason)
            self._again.extend(asked.task for asked in self._held.pop(setup))


def _trials(like: Task) -> list[Task]:
    """Return a task of speech and one of silence, with the language and sample rate of `like`."""
    speech = to_pcm(resample(trial.sentence(), RATE_HZ, like.rate_hz))
    return [replace(like, key="trial", pcm=pcm, cuts=None, take=1) for pcm in (speech, np.zeros_like(speech))]


def _works(errors: list[str], on_speech: str | None, on_silence: str | None) -> bool:
    """Return whether the set-up works and the clips caused their errors, given the errors on the built-in audio."""
    if on_speech is None:
        return True
    few = len(errors) < FEW
    if on_silence is None:
        # This alone proves little, since an engine with a voice detector answers silence without its model.
        return few or on_speech not in errors
    # An engine may take only audio like that of its corpus. A broken one raises the same exception on any audio.
    return few and on_speech.partition(":")[0] not in {error.partition(":")[0] for error in errors}
