"""The web process: static files, Django, and the worker and file watcher beside them."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.conf import settings
from django.core.asgi import get_asgi_application
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulsite.settings")
django_application = get_asgi_application()

# These import models, so they wait until Django is set up.
from brain.watcher import Watcher  # noqa: E402
from soulsite.core.body_limit import BodyLimit  # noqa: E402
from soulsite.jobs.embedded import EmbeddedWorker  # noqa: E402
from soulsite.transfer.files import MAX_FILE_BYTES  # noqa: E402


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    worker = await run_in_threadpool(EmbeddedWorker)
    await run_in_threadpool(worker.start)
    watcher = Watcher()
    watcher.start()
    try:
        yield
    finally:
        await run_in_threadpool(watcher.stop)
        await run_in_threadpool(worker.stop)


static_files = StaticFiles(
    directory=settings.ASSETS_DIR / "static", packages=[("django_htmx", "static")]
)
pages = BodyLimit(
    django_application,
    limit=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    larger={r"/agents/[^/]+/import/": MAX_FILE_BYTES},
)
application = Starlette(
    routes=[Mount("/static", static_files), Mount("", pages)], lifespan=lifespan
)
