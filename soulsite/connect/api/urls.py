"""The HTTP API: its routes, its errors and its OpenAPI document."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError

from soulsite import __version__
from soulsite.connect import contacts, errors
from soulsite.connect.api import agents, beliefs, brain, hooks, memory
from soulsite.connect.api.auth import Bearer
from soulsite.connect.callers import Denied, no_token, not_found
from soulsite.connect.installing.setups import SETUPS
from soulsite.connect.models import Contact
from soulsite.core.middleware import CONTENT_SECURITY_POLICY
from soulsite.core.text.encoding import storable

api = NinjaAPI(
    title="Soulsite",
    version=__version__,
    description="An agent's soul, brain and memory. No token can approve or erase.",
    auth=Bearer(),
    docs_url=None,
    openapi_url=None,
    urls_namespace="api",
)
for routes in (memory, hooks, beliefs, brain, agents):
    api.add_router("", routes.router)


def _as_refusal(request: HttpRequest, error: Exception) -> Exception:
    if isinstance(error, AuthenticationError):
        return no_token(request.headers.get("authorization", ""))
    if isinstance(error, HttpError):
        return Denied(
            error.status_code,
            error.message.replace("Cannot parse request body", "body: it does not parse as JSON."),
        )
    if isinstance(error, ValidationError):
        faults = (
            f"{'.'.join(str(p) for p in e['loc'][1:] if p != 'body') or 'body'}: {e['msg']}"
            for e in error.errors[:5]
        )
        return Denied(422, storable("; ".join(faults)))
    return not_found() if isinstance(error, Http404) else error


def _respond(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    assert isinstance(error, Exception)
    status, message = errors.explain(refusal := _as_refusal(request, error))
    route = request.resolver_match
    is_hook = "/turns/" in request.path
    if route and "agent" in route.kwargs and (is_hook or status == 401):
        channel = Contact.Channel.HOOK if is_hook else Contact.Channel.API
        if status == 401 and (client := contacts.client_named_in(request.headers)) in SETUPS:
            refusal = Denied(
                401, f"Its token is not known here. Run soulsite connect {client} again."
            )
        contacts.note_refusal(route.kwargs["agent"], channel, request.headers, refusal)
    return JsonResponse({"error": {"message": message}}, status=status)


for kind in (AuthenticationError, HttpError, ValidationError, Http404, Exception):
    api.add_exception_handler(kind, _respond)


def _is_known(request: HttpRequest) -> bool:
    return request.user.is_authenticated or bool(Bearer()(request))


def document() -> dict[str, object]:
    schema = api.get_openapi_schema(path_prefix="/api/v1/")
    message = {
        "type": "object",
        "properties": {"message": {"type": "string"}},
        "required": ["message"],
    }
    shape = {"type": "object", "properties": {"error": message}, "required": ["error"]}
    refused = {
        "description": "Refused. The message names the cause.",
        "content": {"application/json": {"schema": shape}},
    }
    for operations in schema["paths"].values():
        for operation in operations.values():
            operation["responses"]["4XX"] = refused
    return schema


@csrf_exempt
def _openapi(request: HttpRequest) -> HttpResponse:
    return (
        JsonResponse(document()) if _is_known(request) else _respond(request, AuthenticationError())
    )


class _Reference(Swagger):
    def get_openapi_url(self, api: NinjaAPI, path_params: dict[str, Any]) -> str:
        return "openapi.json"


@login_required
def _docs(request: HttpRequest) -> HttpResponse:
    page = _Reference({"validatorUrl": None, "spec": document()}).render_page(request, api)
    # Swagger UI has its icons inside its stylesheet.
    page["Content-Security-Policy"] = f"{CONTENT_SECURITY_POLICY}; img-src 'self' data:"
    return page


@csrf_exempt
def _no_such_route(request: HttpRequest, rest: str) -> HttpResponse:
    missing = Denied(
        404, "There is no such route." + " Leave off the last slash." * rest.endswith("/")
    )
    return _respond(request, missing if _is_known(request) else AuthenticationError())


urlpatterns = [
    path("v1/openapi.json", _openapi),
    path("v1/docs", csrf_exempt(_docs), name="api-docs"),
    path("v1/", _no_such_route, {"rest": ""}),
    path("v1/", api.urls),
    path("<path:rest>", _no_such_route),
]
