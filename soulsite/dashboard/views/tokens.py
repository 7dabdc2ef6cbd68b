from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from soulsite.core.http import AgentRequest, announce, go_to
from soulsite.core.models import Token
from soulsite.core.tokens import create_token


def tokens(request: AgentRequest) -> HttpResponse:
    secret = ""
    if request.method == "POST":
        agent = request.agent if "own" in request.POST else None
        secret = create_token(
            request.POST.get("name", ""), agent=agent, read_only="read_only" in request.POST
        )
    context = {"secret": secret, "tokens": Token.objects.select_related("agent").order_by("-pk")}
    return render(request, "dashboard/settings/tokens.html", context)


@require_POST
def revoke(request: AgentRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=token_id)
    token.delete()
    announce(request, f"The token “{token}” no longer works.")
    return go_to(request, "dashboard:tokens")
