from django.urls import path

from brain.views import editor, history, proposals

app_name = "brain"
urlpatterns = [
    path("soul/", editor.soul, name="soul"),
    path("soul/preview/", editor.preview, name="preview"),
    path("soul/save/", editor.save, name="save"),
    path("soul/history/", history.history, name="history"),
    path("soul/history/<int:revision_id>/", history.revision, name="revision"),
    path("soul/history/<int:revision_id>/restore/", history.restore, name="restore"),
    path("soul/history/<int:revision_id>/undo/", history.undo, name="undo"),
    path("review/<int:proposal_id>/", proposals.detail, name="proposal"),
    path("review/<int:proposal_id>/full/", proposals.full, name="full"),
    path("review/<int:proposal_id>/edit/", proposals.edit, name="edit"),
    path("review/<int:proposal_id>/apply/", proposals.apply, name="apply"),
    path("review/<int:proposal_id>/dismiss/", proposals.dismiss, name="dismiss"),
    path("review/<int:proposal_id>/reopen/", proposals.reopen, name="reopen"),
]
