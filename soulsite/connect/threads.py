"""Runs ordinary database code from an async handler, outside Django's request cycle."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import connections

P = ParamSpec("P")
T = TypeVar("T")


class Threads:
    def __init__(self, name: str, size: int) -> None:
        self._pool = ThreadPoolExecutor(size, thread_name_prefix=name)

    def __call__(
        self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> "asyncio.Future[T]":
        """It starts at once. Once it has begun, cancelling the future does not stop it."""
        call = partial(function, *args, **kwargs)
        return asyncio.get_running_loop().run_in_executor(self._pool, _then_close, call)


def _then_close(call: Callable[[], T]) -> T:
    try:
        return call()
    finally:
        connections.close_all()


in_thread = Threads("connect", 8)
