"""The one shape of an error, for the API, the proxy and MCP's door: {"error": {"message": …}}."""

import logging

from django.db import InterfaceError, OperationalError
from starlette.responses import JSONResponse

from soulsite.connect.callers import Denied
from soulsite.core.errors import DATABASE_AWAY, Refusal, log_without_text
from soulsite.core.text.encoding import storable

logger = logging.getLogger(__name__)


def explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return error.status if isinstance(error, Denied) else 400, storable(str(error))
    if isinstance(error, OperationalError | InterfaceError):
        logger.error(error)
        return 503, DATABASE_AWAY
    return 500, log_without_text(logger, error, "a request")


def json_error(status: int, message: str) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse({"error": {"message": message}}, status, headers)
