# SPDX-License-Identifier: GPL-2.0
"""aio.py PORT CACHE API: a service on aiohttp."""
import asyncio
import sys
from collections.abc import AsyncIterator

from aiohttp import ClientSession, web

CACHE = f"http://{sys.argv[2]}/none"
API = f"http://{sys.argv[3]}/cached"


async def call(request: web.Request, url: str, number: int) -> None:
    headers = {"X-Request-Id": f"{request.headers['X-Request-Id']}.{number}"}
    async with request.app["client"].get(url, headers=headers, raise_for_status=True) as response:
        await response.read()


async def handle(request: web.Request) -> web.Response:
    if request.path == "/one":
        await call(request, API, 1)
    elif request.path == "/row":
        for number, url in enumerate((CACHE, API, CACHE), 1):
            await call(request, url, number)
    elif request.path == "/fan":
        await asyncio.gather(call(request, CACHE, 1), call(request, API, 2), call(request, API, 3))
    print(f"id={request.headers['X-Request-Id']}", flush=True)
    return web.Response(text="ok\n")


async def keep_client(app: web.Application) -> AsyncIterator[None]:
    async with ClientSession() as app["client"]:
        yield


application = web.Application()
application.cleanup_ctx.append(keep_client)
application.router.add_get("/{name}", handle)
web.run_app(application, port=int(sys.argv[1]), print=lambda _: None)
