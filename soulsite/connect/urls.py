"""The HTTP API, and the one shape of its errors: {"error": {"message": …}}."""

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from soulsite.connect.api.access import Bearer
from soulsite.connect.api.routes import router
from soulsite.core.errors import Refusal

api = NinjaAPI(title="Soulsite", version="1", auth=Bearer(), docs_url=None, openapi_url=None)
api.add_router("", router)


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, AuthenticationError):
        return (
            401,
            "Send a token as “Authorization: Bearer TOKEN”. `soulsite token NAME` makes one.",
        )
    if isinstance(error, HttpError):
        return error.status_code, error.message
    if isinstance(error, ValidationError):
        faults = (
            f"{'.'.join(map(str, e['loc'][2:])) or 'body'}: {e['msg']}" for e in error.errors[:5]
        )
        return 422, "; ".join(faults)
    if isinstance(error, Http404):
        return 404, "There is no such agent, memory or job for this token."
    return 400, str(error)


def _respond(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    assert isinstance(error, Exception)
    status, message = _explain(error)
    return JsonResponse({"error": {"message": message}}, status=status)


for kind in (AuthenticationError, HttpError, ValidationError, Http404, Refusal):
    api.add_exception_handler(kind, _respond)


@csrf_exempt
def _no_such_route(request: HttpRequest, rest: str) -> HttpResponse:
    return _respond(request, HttpError(404, "There is no such route. Routes end without a slash."))


urlpatterns = [path("api/v1/", api.urls), path("api/<path:rest>", _no_such_route)]
