"""A WSGI application that is slow to start, slow at /, and quick to refuse."""

import hashlib
import os
import time
from urllib.parse import parse_qsl

time.sleep(2)

REFUSALS = {"/401": "401 Unauthorized", "/413": "413 Content Too Large", "/303": "303 See Other"}


def answer(environ, query):
    path = environ["PATH_INFO"]
    if path in REFUSALS:
        time.sleep(int(query.get("after", 0)) / 1000)
        return REFUSALS[path], "refused"
    if path == "/":
        time.sleep(float(os.environ["FIRST_PAGE_SECONDS"]))
    elif path == "/digest":
        return "200 OK", hashlib.sha256(environ["wsgi.input"].read()).hexdigest()
    elif path.startswith("/sleep/"):
        time.sleep(int(path.removeprefix("/sleep/")) / 1000)
    return "200 OK", environ["RAW_URI"]


def application(environ, start_response):
    query = dict(parse_qsl(environ["QUERY_STRING"]))
    status, text = answer(environ, query)
    body = text.encode("latin1")
    start_response(status, [("Content-Type", "text/html"), ("Content-Length", str(len(body))), ("Location", "/login")])
    yield body
    # Gunicorn itself reads 64 KiB more and then resets the connection, which can destroy the response.
    while "reset" not in query and environ["wsgi.input"].read(65536):
        pass
