# SPDX-License-Identifier: GPL-2.0
"""An application for gunicorn. It calls $CACHE and $API; or, if $DATABASE is set, PostgreSQL."""
import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http.client import HTTPConnection
from typing import Any

PATHS = {"CACHE": "/none", "API": "/cached"}
callers = ThreadPoolExecutor(8)
local = threading.local()


def query(text: str, *values: object) -> None:
    if not hasattr(local, "database"):
        import psycopg2
        local.database = psycopg2.connect(os.environ["DATABASE"])
        local.database.autocommit = True
    with local.database.cursor() as cursor:
        cursor.execute(text, values)
        cursor.fetchall()


def call(back_end: str, call_id: str) -> None:
    if "DATABASE" in os.environ:
        query("SELECT look_up(%s, %s)", call_id, back_end == "API")
        return
    connection = HTTPConnection(os.environ[back_end])
    connection.request("GET", PATHS[back_end], headers={"X-Request-Id": call_id})
    connection.getresponse().read()
    connection.close()


@cache
def redis_client() -> Any:
    import redis
    return redis.Redis("127.0.0.1")


def compute(ms: int) -> int:
    """Returns how long the thread was off the CPU meanwhile."""
    began, until = time.monotonic_ns(), time.thread_time_ns() + ms * 1_000_000
    while (now := time.thread_time_ns()) < until:
        sum(i * i for i in range(200))
    return time.monotonic_ns() - began - ms * 1_000_000 - (now - until)


def route(path: str, request_id: str, n: int) -> str:
    """Returns what to add to the request's line in the log."""
    if path == "/one":
        call("API", f"{request_id}.1")
    elif path == "/row":
        for number, back_end in enumerate(("CACHE", "API", "CACHE"), 1):
            call(back_end, f"{request_id}.{number}")
    elif path == "/fan":
        list(callers.map(call, ("CACHE", "API", "API"), (f"{request_id}.{i}" for i in (1, 2, 3))))
    elif path == "/list":
        for item in range(n):
            query("SELECT balance FROM accounts WHERE id = %s", item)
        return f"queries={n}"
    elif path == "/compute":
        return f"waited_ns={compute(n)}"
    elif path == "/resolve":
        socket.getaddrinfo("partner.test.", 443, socket.AF_INET)
    elif path == "/count":
        redis_client().incr("visits")
        if n and int(request_id.split(".")[0]) % 10 == 0:
            time.sleep(n / 1000)
            return "slept=1"
    return ""


def application(environ: dict[str, str], start_response: Callable[..., object]) -> list[bytes]:
    request_id, began = environ["HTTP_X_REQUEST_ID"], time.monotonic_ns()
    n = int(environ["QUERY_STRING"].removeprefix("n=") or 0)
    more = route(environ["PATH_INFO"], request_id, n)
    os.write(1, f"id={request_id} took_ns={time.monotonic_ns() - began} {more}\n".encode())
    start_response("200 OK", [("Content-Type", "text/plain"), ("Content-Length", "3")])
    return [b"ok\n"]
