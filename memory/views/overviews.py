from dateutil.relativedelta import relativedelta
from django.http import HttpResponse
from django.shortcuts import render

from memory import overviews, queries
from memory.forms import FilterForm
from soulsite.core.charts import Bar, Chart
from soulsite.core.http import AgentRequest, page_of
from soulsite.core.time_zone import user_zone


def timeline(request: AgentRequest) -> HttpResponse:
    wanted = FilterForm(request.GET).wanted()
    months = overviews.by_month(
        queries.find(request.agent, queries.Filter()).filter(is_dated=True), user_zone()
    )
    bars = [
        Bar(
            f"{month:%b %Y}",
            number,
            f"?since={month}&until={month + relativedelta(day=31)}",
            month == wanted.since,
        )
        for month, number in months.items()
    ]
    found = queries.find(request.agent, wanted).exclude(queries.is_unusable(request.agent))
    found = found.filter(is_dated=True).defer("search_text", "vector")
    context = {
        "chart": Chart("Memories in each month", bars),
        "wanted": wanted,
        "page": page_of(request, found.prefetch_related("chat"), 60),
    }
    return render(request, "memory/timeline.html", context)
