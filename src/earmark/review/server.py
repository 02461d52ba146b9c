"""The review's page, served on loopback to the one browser that has its address."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask, Response, abort, request
from werkzeug.serving import make_server

from earmark.errors import BadInput, EarmarkError, explained
from earmark.review.player import Player
from earmark.review.sitting import CONTEXT_WORDS, LONGEST_ANSWER, Sitting

HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def application(sitting: Sitting, player: Player, secret: str, finished: threading.Event) -> Flask:
    """Every path starts with the secret, so that no other page and no other user of this machine can find one."""
    app = Flask(__name__, static_folder="page", static_url_path=f"/{secret}")
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=10 * LONGEST_ANSWER)

    @app.before_request
    def from_our_page() -> None:
        if request.origin not in {None, request.host_url.rstrip("/")}:
            abort(403)

    @app.after_request
    def with_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    app.register_error_handler(EarmarkError, lambda error: Response(explained(error), 500, mimetype="text/plain"))
    app.add_url_rule(f"/{secret}/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule(f"/{secret}/questions", "questions", lambda: _questions(sitting))

    @app.route(f"/{secret}/answers", methods=["GET", "POST"])
    def answers() -> list[str]:
        if request.method == "POST":
            match request.get_json():
                case {"item": str(item), "words": None | str() as said} if item in sitting.questions:
                    sitting.answer(item, said if len(said or "") <= LONGEST_ANSWER else abort(413))
                case _:
                    abort(400)
        return list(sitting.answers)

    @app.get(f"/{secret}/audio/<item>/<int:widenings>")
    def audio(item: str, widenings: int) -> Response:
        return Response(player.wav(sitting.questions.get(item) or abort(404), widenings), mimetype="audio/wav")

    @app.post(f"/{secret}/finish")
    def finish() -> str:
        finished.set()
        return ""

    return app


@contextmanager
def serving(sitting: Sitting, player: Player, port: int | None) -> Iterator[tuple[str, threading.Event]]:
    """Yield the page's address, and an event that is set when the reviewer has finished."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    secret, finished = secrets.token_urlsafe(12), threading.Event()
    try:
        server = make_server(HOST, port or 0, application(sitting, player, secret, finished), threaded=True)
    except SystemExit:  # werkzeug's way to say that it could not bind
        raise BadInput(f"Port {port} cannot be used. Choose another, or leave out --port.") from None
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield f"http://{HOST}:{server.port}/{secret}/", finished
    finally:
        server.shutdown()


def _questions(sitting: Sitting) -> list[dict[str, object]]:
    """Return all that the page is told. It names no engine, and counts no votes."""
    return [
        dict(zip(["before", "after"], asked.around(CONTEXT_WORDS), strict=True))
        | {"item": item, "full": asked.question.full, "seconds": asked.seconds, "lang": asked.clip.language}
        | {"choices": [choice for choice in asked.question.choices if choice]}
        for item, asked in sitting.questions.items()
    ]
