"""Refuses an oversized request by its header. Django would first copy the whole body to disk."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Message, Receive, Scope, Send

from soulsite.core.text.formatting import file_size


@dataclass
class BodyLimit:
    app: Callable[[Any, Any, Any], Awaitable[None]]
    limit: int
    larger: dict[str, int] = field(default_factory=dict)  # Path patterns that take more.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = next(
            (size for path, size in self.larger.items() if re.fullmatch(path, scope["path"])),
            self.limit,
        )
        reason = f"That is over the limit of {file_size(limit)}."
        too_large: Response = PlainTextResponse(reason, 413)
        if "authorization" in Headers(scope=scope):  # A program is asking, and not a page.
            too_large = JSONResponse({"error": {"message": reason}}, 413)
        if int(Headers(scope=scope).get("content-length", 0)) > limit:
            await too_large(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:
            # A chunked body states no length.
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                await too_large(scope, receive, send)
                return {"type": "http.disconnect"}
            return message

        await self.app(scope, receive_within_limit, send)
