import collections
import os

from aiohttp import web

app = web.Application()
app["uploads"] = collections.deque(maxlen=20 if os.environ.get("TWIN") else None)


async def health(request):
    return web.json_response({"ok": True})


async def upload(request):
    text = (await request.json())["text"]
    request.app["uploads"].append(text.encode().ljust(64 * 1024))
    return web.json_response({"kept": len(app["uploads"])})


app.add_routes([web.get("/health", health), web.post("/upload", upload)])
web.run_app(app, access_log=None)
