from django.urls import path

from soulsite.transfer.views import exports, imports

app_name = "transfer"
urlpatterns = [
    path("import/", imports.page, name="import"),
    path("import/<int:job_id>/confirm/", imports.confirm, name="confirm"),
    path("import/<int:job_id>/discard/", imports.discard, name="discard"),
    path("import/<int:job_id>/undo/", imports.take_back, name="undo"),
    path("settings/data/", exports.page, name="data"),
    path("settings/data/backups/<int:number>/", exports.download_backup, name="backup"),
    path("export.zip", exports.export_agent, name="export"),
    path("memories.csv", exports.export_memories, name="csv"),
]
