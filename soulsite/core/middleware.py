from collections.abc import Callable
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, go_back
from soulsite.core.models import Agent
from soulsite.core.time_zone import user_zone

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def _plain(text: str, status: int) -> HttpResponse:
    """An error that the page's script shows as a notice, leaving what the user typed in place."""
    return HttpResponse(text, status=status, content_type="text/plain; charset=utf-8")


def _takes_token(request: HttpRequest) -> bool:
    return request.path_info.startswith(settings.TOKEN_PATH)


class PrivatePagesMiddleware(MiddlewareMixin):
    """Pages load nothing from outside, and no cache keeps the conversations on them."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response


class ApiErrorsMiddleware(MiddlewareMixin):
    """Gives the errors that Django itself answers with the same shape as the API's own."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        status = response.status_code
        if _takes_token(request) and status >= 400 and "json" not in response["Content-Type"]:
            allowed = {"Allow": response["Allow"]} if "Allow" in response else {}
            error = {"message": f"{response.reason_phrase}."}
            return JsonResponse({"error": error}, status=status, headers=allowed)
        return response


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def process_view(self, request: HttpRequest, *view: Any) -> Any:
        return None if _takes_token(request) else super().process_view(request, *view)

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        if cast(AgentRequest, request).htmx:
            return _plain("You are signed out. Sign in from another tab, then try again.", 401)
        return super().handle_no_permission(request, view_func)


class AgentMiddleware(MiddlewareMixin):
    """Loads the agent that the URL names, and shows its pages in the user's time zone."""

    def process_view(
        self, request: AgentRequest, view: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> None:
        if "agent" in kwargs and not _takes_token(request):
            request.agent = get_object_or_404(Agent, name=kwargs.pop("agent"))
            timezone.activate(user_zone())


class RefusalMiddleware(MiddlewareMixin):
    """Shows a refusal's message, so that views need not catch them one by one."""

    # As the innermost, this keeps all the others on the request's own thread. Otherwise each of
    # their methods would be handed from the event loop to that thread and back.
    async_capable = False

    def process_exception(self, request: AgentRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Refusal):
            return None
        if request.htmx:
            return _plain(str(error), 409)
        if request.method == "POST":
            messages.error(request, str(error))
            return go_back(request)
        return render(request, "core/refused.html", {"reason": str(error)}, status=409)
