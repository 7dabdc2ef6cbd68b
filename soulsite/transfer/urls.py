from django.urls import path

from soulsite.transfer.views import bringing, taking

app_name = "transfer"
urlpatterns = [
    path("import/", bringing.page, name="import"),
    path("import/<int:job_id>/confirm/", bringing.confirm, name="confirm"),
    path("import/<int:job_id>/discard/", bringing.discard, name="discard"),
    path("import/<int:job_id>/undo/", bringing.take_back, name="undo"),
    path("settings/data/", taking.page, name="data"),
    path("settings/data/backups/<int:number>/", taking.download_backup, name="backup"),
    path("export.zip", taking.export_agent, name="export"),
    path("memories.csv", taking.export_memories, name="csv"),
]
