"""The web process: Django, the proxy and MCP, with the worker and file watcher beside them."""

import gc
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.conf import settings
from django.core.asgi import get_asgi_application
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulsite.settings")
django_application = get_asgi_application()

# These import models, so they wait until Django is set up.
from brain.watcher import Watcher  # noqa: E402
from memory.recall import cache, warming  # noqa: E402
from soulsite.connect.mcp_server import OverHttp  # noqa: E402
from soulsite.connect.proxy.app import Proxy  # noqa: E402
from soulsite.connect.threads import in_thread  # noqa: E402
from soulsite.core.body_limit import BodyLimit  # noqa: E402
from soulsite.jobs.worker import Worker  # noqa: E402
from soulsite.transfer.parsing.archives import MAX_FILE_BYTES  # noqa: E402

BODY_LIMIT = settings.DATA_UPLOAD_MAX_MEMORY_SIZE

mcp = OverHttp(BODY_LIMIT)


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    gc.freeze()  # Or each full collection walks all the imported code, and stalls a request.
    warming.start()
    worker = await run_in_threadpool(Worker.for_the_web_process)
    await run_in_threadpool(worker.start)
    watcher = Watcher()
    watcher.start()
    try:
        async with mcp.sessions.run():
            yield
    finally:
        await run_in_threadpool(watcher.stop)
        await run_in_threadpool(worker.stop)
        await in_thread(cache.save_where_worthwhile)


static_files = StaticFiles(
    directory=settings.ASSETS_DIR / "static",
    packages=[("django_htmx", "static"), ("ninja", "static")],
)
# Any page may call the proxy, as it takes no cookie and needs a token.
proxy = CORSMiddleware(
    BodyLimit(Proxy(), BODY_LIMIT),
    allow_origins=["*"],
    allow_methods=["GET", "POST"],
    allow_headers=["*"],
    expose_headers=["*"],
)
routes = [
    Mount("/static", static_files),
    Route("/agents/{agent}/v1/{route:path}", proxy),
    Route("/agents/{agent}/mcp", BodyLimit(mcp, BODY_LIMIT)),
    Route("/agents/{agent}/mcp/", BodyLimit(mcp, BODY_LIMIT)),
    Mount(
        "", BodyLimit(django_application, BODY_LIMIT, {r"/agents/[^/]+/import/": MAX_FILE_BYTES})
    ),
]
application = Starlette(routes=routes, lifespan=lifespan)
