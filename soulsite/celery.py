"""The Celery application, where `celery --app soulsite` looks for it."""

import os

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulsite.settings")

from soulsite.jobs.broker import app

__all__ = ["app"]
