from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory.ingest.intake import check_person_name
from soulsite.core.auth.tokens import create_token
from soulsite.core.http import AgentRequest, announce, go_to
from soulsite.core.models import ProxyMode, Token


def tokens(request: AgentRequest) -> HttpResponse:
    secret = ""
    if request.method == "POST":
        given = request.POST
        secret = create_token(
            given.get("name", ""),
            agent=request.agent if "own" in given else None,
            person=check_person_name(given["person"]) if given.get("person", "").strip() else "",
            read_only="read_only" in given,
            mode=given.get("mode", ""),
        )
    listed = Token.objects.select_related("agent").order_by("-pk")
    context = {"secret": secret, "tokens": listed, "modes": ProxyMode.choices}
    return render(request, "dashboard/settings/tokens.html", context)


@require_POST
def revoke(request: AgentRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=token_id)
    token.delete()
    announce(request, f"The token “{token}” no longer works.")
    return go_to(request, "dashboard:tokens")
