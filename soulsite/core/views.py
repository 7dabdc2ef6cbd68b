"""The only pages that a stranger may open: set-up, sign-in and the health check."""

import sys
from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.db import DatabaseError, InterfaceError, InternalError, OperationalError, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views import defaults

from soulsite.core import time_zone
from soulsite.core.agents import get_agent
from soulsite.core.auth import accounts
from soulsite.core.errors import DATABASE_AWAY, Refusal
from soulsite.core.forms import OwnerForm
from soulsite.core.models import Agent, SignInAttempt


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with transaction.atomic():  # A real write, which leaves nothing behind.
            SignInAttempt.objects.create(address="health check").delete()
    except (DatabaseError, InterfaceError):
        return JsonResponse({"status": "the database cannot be written"}, status=503)
    return JsonResponse({"status": "ok"})


@login_not_required
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not accounts.opens_setup(token):
        return redirect("sign-in")
    form = OwnerForm(request.POST or None)
    if not form.is_valid():
        return render(request, "core/setup.html", {"form": form})
    with transaction.atomic():
        # Of two browsers with the same link, only the first gets the account.
        get_agent(Agent.DEFAULT_NAME).lock()
        if not accounts.has_owner():
            login(request, form.save())
            time_zone.adopt(request.POST.get("time_zone", ""))
    return redirect("home")


class SignIn(LoginView):
    template_name = "core/sign_in.html"
    redirect_authenticated_user = True

    @property
    def address(self) -> str:
        return str(self.request.META.get("REMOTE_ADDR", ""))[:64]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_owner=accounts.has_owner(), **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            accounts.count_sign_in_attempt(self.address)
        except Refusal as refusal:
            context = self.get_context_data(form=AuthenticationForm(), refusal=refusal)
            return self.render_to_response(context, status=429)
        return super().post(request, *args, **kwargs)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        accounts.clear_sign_in_attempts(self.address)
        return super().form_valid(form)


def server_error(request: HttpRequest) -> HttpResponse:
    """An outage is said plainly. Django's own page is for bugs."""
    if isinstance(sys.exception(), OperationalError | InterfaceError | InternalError):
        return HttpResponse(DATABASE_AWAY, status=503, content_type="text/plain; charset=utf-8")
    return defaults.server_error(request)
