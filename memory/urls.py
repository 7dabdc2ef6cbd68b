from django.urls import path

from memory.views import browser, redistil

app_name = "memory"
urlpatterns = [
    path("memory/", browser.memories, name="list"),
    path("memory/<int:memory_id>/", browser.detail, name="detail"),
    path("memory/<int:memory_id>/edit/", browser.edit, name="edit"),
    path("memory/<int:memory_id>/revert/<int:version>/", browser.revert, name="revert"),
    path("memory/<int:memory_id>/forget/", browser.forget, name="forget"),
    path("memory/<int:memory_id>/restore/", browser.restore, name="restore"),
    path("memory/<int:memory_id>/pin/", browser.pin, name="pin"),
    path("memory/<int:memory_id>/overrule/", browser.overrule, name="overrule"),
    path("settings/redistil/", redistil.settings, name="redistil"),
    path("redistil/start/", redistil.start, name="press"),
    path("redistil/preview/", redistil.preview, name="preview"),
    path("redistil/preview/<int:memory_id>/", redistil.preview_cell, name="preview-cell"),
    path("redistil/<int:job_id>/", redistil.cells, name="cells"),
    path("redistil/<int:job_id>/undo/", redistil.undo_pass, name="undo"),
]
