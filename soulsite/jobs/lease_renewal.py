"""One thread that renews this process's leases, and tells their holders when to let go."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread

from django.db import Error, connection

from soulsite.jobs.leases import Lease, from_now
from soulsite.jobs.models import JobItem

CHECK_SECONDS = 0.3

logger = logging.getLogger(__name__)

# Set when the process is shutting down.
stopping = Event()

_lock = Lock()
_renewed_at: dict[Lease, float] = {}
_thread: Thread | None = None


@contextmanager
def kept(lease: Lease) -> Iterator[None]:
    global _thread
    with _lock:
        _renewed_at[lease] = lease.started
        if _thread is None:
            _thread = Thread(target=_keep, name="lease-keeper", daemon=True)
            _thread.start()
    try:
        yield
    finally:
        with _lock:
            del _renewed_at[lease]


def _keep() -> None:
    global _thread
    while True:
        time.sleep(CHECK_SECONDS)
        with _lock:
            if not (leases := dict(_renewed_at)):
                _thread = None
                break
        try:
            _check(leases)
        except Error as error:
            logger.warning("Could not renew leases: %s", error)
            connection.close()
    connection.close()


def _check(leases: dict[Lease, float]) -> None:
    items = JobItem.objects.filter(pk__in=[lease.item_id for lease in leases])
    valid = set() if stopping.is_set() else set(items.values_list("lease_token", flat=True))
    for lease, renewed_at in leases.items():
        if lease.token not in valid:
            lease.revoked.set()
        elif time.monotonic() - renewed_at > lease.seconds / 3:
            lease.item.update(lease_until=from_now(lease.seconds))
            with _lock:
                if lease in _renewed_at:
                    _renewed_at[lease] = time.monotonic()
