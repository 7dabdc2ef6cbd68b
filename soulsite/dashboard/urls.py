from django.urls import path

from soulsite.dashboard.views import agents, overview, review, settings, tokens

app_name = "dashboard"
urlpatterns = [
    path("", overview.overview_page, name="overview"),
    path("search/", overview.search_page, name="search"),
    path("review/", review.review, name="review"),
    path("review/count/", review.review_count, name="review-count"),
    path("add-agent/", agents.add_agent, name="add-agent"),
    path("attach/", agents.attach, name="attach"),
    path("detach/", agents.detach, name="detach"),
    path("rename/", agents.rename, name="rename-agent"),
    path("settings/general/remove/", agents.remove, name="remove-agent"),
    path("demo/load/", agents.load_demo, name="load-demo"),
    path("demo/remove/", agents.remove_demo, name="remove-demo"),
    path("settings/", settings.model, name="settings"),
    path("settings/models/", settings.list_models, name="list-models"),
    path("settings/test/", settings.test_model, name="test-model"),
    path("settings/memory/", settings.section, {"name": "memory"}, name="memory-settings"),
    path("settings/recall/", settings.recall, name="recall-settings"),
    path("settings/tokens/", tokens.tokens, name="tokens"),
    path("settings/tokens/<int:token_id>/revoke/", tokens.revoke, name="revoke-token"),
    path("settings/soul/", settings.section, {"name": "soul"}, name="soul-settings"),
    path("settings/general/", settings.section, {"name": "general"}, name="general-settings"),
]
