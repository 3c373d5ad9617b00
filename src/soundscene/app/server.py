"""Listen on loopback, and answer only the browser that was given the address."""

import logging
import secrets
import webbrowser
from collections.abc import Callable

from flask import Flask, Response, abort, jsonify, request
from waitress import create_server
from werkzeug.exceptions import HTTPException

from soundscene.app.actions import Actions
from soundscene.app.pages import Pages
from soundscene.app.sound import picture_response, sound_response
from soundscene.errors import SoundsceneError
from soundscene.project import Project
from soundscene.timeline.clock import parse_zone
from soundscene.workflows.timelines import FullScale

HOST = "127.0.0.1"
THREADS = 12  # A browser keeps six connections open, and a paused sound holds one.
LARGEST_REQUEST_BYTES = 2**22
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def serve(
    open_project: Callable[[], Project],
    announce: Callable[[str], None],
    *,
    port: int = 0,
    browser: bool = True,
    full_scale_db: FullScale | None = None,
    timezone: str | None = None,
) -> None:
    """Until Ctrl-C. The port is taken first, so that one in use starts no project."""
    parse_zone(timezone)
    app, token = Flask(__name__, static_folder=None), secrets.token_urlsafe(24)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST_BYTES
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = create_server(
            app, host=HOST, port=port, threads=THREADS, outbuf_high_watermark=2**20, ident=""
        )
    except OSError as error:
        raise SoundsceneError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another --port, or none."
        ) from error
    with open_project() as project:
        pages = Pages(project, token, full_scale_db, timezone)
        _guard(app, int(server.effective_port), token)
        _route(app, project, pages)
        announce(address := f"http://{HOST}:{server.effective_port}/?token={token}")
        if browser:
            webbrowser.open(address)
        server.run()
        project.answers.marks()  # Mends a table that a spreadsheet has locked, or saved late.


def _guard(app: Flask, port: int, token: str) -> None:
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    @app.before_request
    def check() -> None:
        # Another site can reach this port through the browser, even under a name of its own.
        host = request.headers.get("Host", "").lower()
        if host not in hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "This app answers only its own pages.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the address that `soundscene label` printed last, with its token.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[Response, int]:
        text = Response(error.description, mimetype="text/plain")
        return jsonify(
            error=error.description
        ) if request.method == "POST" else text, error.code or 500


def _route(app: Flask, project: Project, pages: Pages) -> None:
    """A recording is named by its digest, so no request can name another file."""
    actions = Actions(project, pages.clock)
    app.add_url_rule("/", "label", pages.label)
    app.add_url_rule("/recordings", "recordings", pages.recordings)
    app.add_url_rule("/recording/<digest>", "recording", pages.recording)
    app.add_url_rule("/report", "report", pages.report)

    @app.errorhandler(SoundsceneError)
    def explain(error: SoundsceneError) -> tuple[Response | str, int]:
        return jsonify(error=str(error)) if request.method == "POST" else pages.message(
            str(error)
        ), 400

    @app.get("/sound/<digest>")
    def sound(digest: str) -> Response:
        return sound_response(project, digest, request)

    @app.get("/picture/<digest>")
    def picture(digest: str) -> Response:
        return picture_response(project, digest, request)

    @app.post("/api/<name>")
    def action(name: str) -> Response:
        return jsonify(actions.run(name, request.get_json()))
