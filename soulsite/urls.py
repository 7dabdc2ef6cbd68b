from django.urls import include, path

from soulsite.dashboard.views import overview

agent_pages = [
    path("", include("soulsite.dashboard.urls")),
    path("", include("soulsite.transfer.urls")),
    path("", include("soulsite.connect.urls")),
    path("", include("brain.urls")),
    path("", include("memory.urls")),
    path("jobs/", include("soulsite.jobs.urls")),
]

handler500 = "soulsite.core.views.server_error"
urlpatterns = [
    path("", overview.home, name="home"),
    path("", include("soulsite.core.urls")),
    path("api/", include("soulsite.connect.api.urls")),
    # AgentMiddleware turns the `agent` part into `request.agent`.
    path("agents/<slug:agent>/", include(agent_pages)),
]
