from django.urls import path

from soulsite.connect.views import chat, setup, side_calls

app_name = "connect"
urlpatterns = [
    path("chat/", chat.chat, name="chat"),
    path("chat/send/", chat.send, name="send"),
    path("chat/<int:exchange_id>/", chat.exchange, name="exchange"),
    path("chat/<int:exchange_id>/events/", chat.events, name="events"),
    path("chat/<int:exchange_id>/act/", chat.act, name="act"),
    path("connect/", setup.connect, name="connect"),
    path("connect/faults/", setup.clear_faults, name="clear-faults"),
    path("connect/side-calls/like/<int:message_id>/", side_calls.mark, name="mark-side-call"),
    path("connect/side-calls/<int:side_call_id>/undo/", side_calls.unmark, name="unmark-side-call"),
    path("settings/access/", setup.settings_page, name="settings"),
    path("settings/access/evolution-mode/", setup.set_evolution_mode, name="evolution-mode"),
]
