"""Imports the large libraries once, and forks for each command that `sitecustomize.py` hands over.

A command still has a process of its own, with its caller's folder, variables and streams, and imports Earmark anew.
It is no child of its caller, so a signal to the caller does not reach it.
"""

import atexit
import gc
import importlib
import json
import os
import select
import socket
import sys
import tempfile
import threading
import traceback
from importlib.metadata import entry_points

LIBRARIES = """
    av click filelock hydra jinja2 joblib numpy polars psutil pyarrow.parquet pydantic.main rapidfuzz regex rich.console
    rich.table ruamel.yaml scipy.special soundfile soxr tqdm matplotlib.figure matplotlib.backends.backend_svg
    dvc.cli.parser dvc.repo.checkout dvc.repo.commit dvc.repo.experiments dvc.repo.fetch dvc.repo.index dvc.repo.push
    dvc.repo.reproduce dvc.dvcfile dvc.parsing dvc.schema dvc.stage.cache dvc_data.index networkx
    scmrepo.git.backend.dulwich dulwich.porcelain pygit2 mlflow mlflow.store.tracking.sqlalchemy_store
    dvc_render dvc.repo.plots dvc.repo.datasets sqlalchemy.dialects.sqlite
""".split()


def run(program, arguments, folder, variables, path):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv, sys.path[:], tempfile.tempdir = [program, *arguments], path, None
    try:
        sys.exit(SCRIPTS[program].load()())
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    return 1


def answer(caller):
    streams = socket.recv_fds(caller, 1, 3)[1]
    request = json.loads(caller.makefile().readline())
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        caller.send(bytes([status if status >= 0 else 128 - status]))
        return 0
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    status = run(*request)
    # End as Python does, but without freeing every module, which takes longer than most commands.
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return status


def has_caller(listener):
    """Wait for a caller. Standard input closes when pytest ends, however it ends."""
    return sys.stdin not in select.select([listener, sys.stdin], [], [])[0]


if __name__ == "__main__" and has_caller(listener := socket.socket(fileno=int(sys.argv[1]))):
    gc.disable()
    for name in LIBRARIES:
        importlib.import_module(name)
    SCRIPTS = entry_points(group="console_scripts")
    gc.freeze()
    gc.enable()
    children = []
    while has_caller(listener):
        with listener.accept()[0] as caller:
            if not (child := os.fork()):
                listener.close()
                os._exit(answer(caller))
        children = [each for each in [*children, child] if not os.waitpid(each, os.WNOHANG)[0]]
    for child in children:
        os.waitpid(child, 0)
    os._exit(0)
