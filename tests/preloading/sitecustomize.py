"""Python imports this as it starts. It hands a command of Earmark, DVC or MLflow to the fork server, and waits."""

import os
import sys


def run_on_server(address, program, arguments):
    import json
    import socket

    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        request = [program, arguments, os.getcwd(), dict(os.environ), sys.path]  # noqa: PTH109 (pathlib loads slowly)
        server.sendall(json.dumps(request).encode() + b"\n")
        status = server.recv(1)
    if not status:
        os.write(2, b"The tests' fork server stopped. Run pytest with --no-preloading.\n")
    os._exit(status[0] if status else 70)


words = sys.orig_argv[3:] if sys.orig_argv[1:3] == ["-P", "-m"] else sys.orig_argv[1:]
name = words[0].rpartition("/")[2] if words else None
# MLflow's server is left out, since it is stopped by a signal.
if "FORK_SERVER" in os.environ and name in {"earmark", "dvc"}:
    run_on_server(os.environ["FORK_SERVER"], name, words[1:])
