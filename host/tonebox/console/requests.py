"""Reading a request, and answering it with a report or a file."""

import threading
from collections.abc import Callable
from typing import Any

from flask import Response, request

from tonebox.reports import Report, report_html, report_pdf
from tonebox_shared.errors import InputError

DRAWING = threading.Lock()  # matplotlib is not safe across threads


def field(name: str, kind: Any) -> Any:
    """A field of the JSON body."""
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise InputError(f"the request lacks a valid {name}")
    return body.get(name)


def download(content: str | bytes, name: str) -> Response:
    response = Response(content, mimetype="application/octet-stream")
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def report_response(make: Callable[[], Report], name: str, ending: str) -> Response:
    with DRAWING:
        return (
            download(report_pdf(make()), f"{name}.pdf") if ending == "pdf" else Response(report_html(make()))
        )
