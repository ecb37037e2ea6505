"""The review page's server. It answers only its own page, on this machine."""

import logging
import secrets
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_file, send_from_directory
from werkzeug.serving import make_server

from kpa_spark.errors import InputError
from kpa_spark.inputs.decisions import EDIT_COLUMNS, Edit
from kpa_spark.review import views
from kpa_spark.review.desk import Desk
from kpa_spark.summary.edits import Group

_PAGE = Path(__file__).with_name("page")
_HOST = "127.0.0.1"
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
# A list of more would stall the page, which can search them instead.
_MOST_GROUPS = 2000


def serve(desk: Desk, port: int) -> None:
    """Until the process is interrupted. Port 0 is any that is free."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    try:
        server = make_server(_HOST, port, application(desk, token), threaded=True)
    except (OSError, OverflowError, SystemExit):
        raise InputError(f"Port {port} cannot be used. Pass another --port, or none.") from None
    print(f"Open http://{_HOST}:{server.server_port}/{token}/")
    print(f"Your work is saved in {desk.folder} as you go. Ctrl-C ends this.", flush=True)
    server.serve_forever()


def application(desk: Desk, token: str) -> Flask:
    app, page = Flask(__name__, static_folder=None), Blueprint("page", __name__)

    @app.before_request
    def refuse_others() -> None:
        # Another site may point its own name at this machine, or send requests from a reader's tab.
        is_here = request.host.partition(":")[0] in (_HOST, "localhost")
        is_ours = request.headers.get("Origin") in (None, f"http://{request.host}")
        given = request.path.split("/")[1].encode()
        if not (is_here and is_ours and secrets.compare_digest(given, token.encode())):
            abort(403)

    @app.after_request
    def restrict(response: Response) -> Response:
        # The report has a policy of its own.
        if request.endpoint != "page.report":
            response.headers["Content-Security-Policy"] = _POLICY
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-store"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @page.get("/")
    @page.get("/<name>")
    def asset(name: str = "index.html") -> Response:
        return send_from_directory(_PAGE, name)

    @page.get("/finished/report.html")
    def report() -> Response:
        return send_file(desk.finished / "report.html") if desk.finished else abort(404)

    @page.post("/api/<name>")
    def api(name: str) -> Any:
        asked = request.get_json()
        if name in ("misses", "preview"):
            with desk.held():
                read = desk.run.finder.reader((asked["topic"], asked["stance"]))
            # The models take seconds to load, for which no edit is to wait.
            read()
        with desk.held():
            return {"found": _answer(desk, name, asked), "version": desk.version}

    app.register_blueprint(page, url_prefix=f"/{token}")
    return app


def _answer(desk: Desk, name: str, asked: dict[str, Any]) -> Any:
    run, edit = desk.run, Edit(*(" ".join(asked.get(own, "").split()) for own in EDIT_COLUMNS))
    group: Group = (asked.get("topic", ""), asked.get("stance", ""))
    match name:
        case "version":
            return None
        case "groups":
            wanted = asked["words"].casefold()
            return [own for own in run.tables.groups if wanted in own[0].casefold()][:_MOST_GROUPS]
        case "points":
            return views.key_points(run, group) | {"edits": [own.action for own in run.edits]}
        case "unsure":
            return views.least_sure(run, group, edit.key_point_id)
        case "misses":
            return views.nearest_misses(run, group, edit.key_point_id)
        case "repeats":
            return views.repeats(run, group)
        case "answers":
            return views.answers(run, group, asked["words"], asked["unmatched"], asked["start"])
        case "preview":
            return views.preview(run, group, edit.value)
        case "audit":
            return views.audit(run, group, asked["back"])
        case "edit":
            return desk.edit(edit._replace(place="The page"))
        case "undo":
            return desk.undo(asked["seen"])
        case "code":
            return desk.code(asked["arg_id"], asked["ids"], asked["offered"])
        case "finish":
            return str(desk.finish())
    return abort(404)
