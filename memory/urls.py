from django.urls import path

from memory.models import Chat, Memory, Message, Person
from memory.views import (
    about,
    browser,
    bulk,
    chats,
    entities,
    erasing,
    merging,
    redistil,
    statements,
    upkeep,
)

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
    path("memory/<int:memory_id>/share/", browser.share, name="share"),
    path("memory/<int:memory_id>/general/", browser.generalise, name="generalise"),
    path("memory/<int:pk>/erase/", erasing.confirm, {"kind": Memory}, name="erase"),
    path("memory/erased/<int:job_id>/backups/", erasing.delete_backups, name="delete-backups"),
    path("memory/bulk/", bulk.apply, name="bulk"),
    path("memory/bulk/<int:job_id>/undo/", bulk.undo, name="undo-bulk"),
    path("memory/about/", about.about, name="about"),
    path("memory/about/add/", about.add_memory, name="add"),
    path(
        "memory/decisions/<int:decision_id>/keep-earlier/",
        statements.keep_earlier,
        name="keep-earlier",
    ),
    path("memory/map/", entities.entity_map, name="map"),
    path("memory/news/read/", statements.mark_as_read, name="mark-as-read"),
    path("memory/people/<int:person_id>/", about.about, name="person"),
    path("memory/people/<int:person_id>/out-of-date/", about.out_of_date, name="out-of-date"),
    path("memory/people/<int:person_id>/profile/", about.edit_profile, name="edit-profile"),
    path(
        "memory/people/<int:person_id>/instructions/",
        about.add_instruction,
        name="add-instruction",
    ),
    path("memory/people/<int:person_id>/rename/", merging.rename, name="rename-person"),
    path("memory/people/<int:person_id>/merge/<int:into_id>/", merging.merge, name="merge-people"),
    path("memory/people/<int:pk>/erase/", erasing.confirm, {"kind": Person}, name="erase-person"),
    path(
        "memory/profiles/<int:version_id>/restore/", about.restore_profile, name="restore-profile"
    ),
    path("memory/people/<int:person_id>/entity/", entities.entity, name="entity"),
    path("memory/people/<int:person_id>/entity/rename/", entities.rename, name="rename-entity"),
    path("memory/people/<int:person_id>/entity/merge/", entities.merge, name="merge-entity"),
    path("memory/people/<int:person_id>/entity/split/", entities.split, name="split-entity"),
    path("memory/statements/settle/", statements.settle, name="settle"),
    path(
        "memory/statements/<int:statement_id>/history/",
        statements.history,
        name="statement-history",
    ),
    path(
        "memory/statements/<int:statement_id>/correct/",
        statements.correct,
        name="correct-statement",
    ),
    path(
        "memory/statements/<int:statement_id>/forget/", statements.forget, name="forget-statement"
    ),
    path(
        "memory/statements/<int:statement_id>/withdraw/",
        statements.withdraw,
        name="withdraw-statement",
    ),
    path(
        "memory/statements/<int:statement_id>/confirm/",
        statements.confirm,
        name="confirm-statement",
    ),
    path(
        "memory/statements/<int:statement_id>/dismiss/",
        statements.dismiss_note,
        name="dismiss-note",
    ),
    path(
        "memory/statements/<int:statement_id>/restore/",
        statements.restore,
        name="restore-statement",
    ),
    path(
        "memory/decisions/<int:decision_id>/undo/", statements.undo_decision, name="undo-decision"
    ),
    path(
        "memory/decisions/<int:decision_id>/accept/",
        statements.accept_decision,
        name="accept-decision",
    ),
    path(
        "memory/messages/<int:message_id>/restore/", chats.restore_message, name="restore-message"
    ),
    path("memory/chats/", chats.chats, name="chats"),
    path("memory/chats/<int:chat_id>/", chats.chat, name="chat"),
    path("memory/chats/<int:chat_id>/group/", chats.set_group, name="set-group"),
    path("memory/chats/<int:pk>/erase/", erasing.confirm, {"kind": Chat}, name="erase-chat"),
    path("memory/messages/<int:message_id>/", chats.message, name="message"),
    path("memory/messages/<int:message_id>/forget/", chats.forget_message, name="forget-message"),
    path(
        "memory/messages/<int:pk>/erase/", erasing.confirm, {"kind": Message}, name="erase-message"
    ),
    path("memory/upkeep/", upkeep.upkeep, name="upkeep"),
    path("memory/upkeep/compile/", upkeep.run_now, {"what": "compile"}, name="compile-now"),
    path("memory/upkeep/roll-up/", upkeep.run_now, {"what": "nightly"}, name="roll-up-now"),
    path("memory/upkeep/languages/", upkeep.choose_languages, name="choose-languages"),
    path("review/curator/", upkeep.curation, name="curation"),
    path("review/curator/approve/", upkeep.approve_curation, name="approve-curation"),
    path("review/curator/dismiss/", upkeep.dismiss_curation, name="dismiss-curation"),
    path("review/secrets/", upkeep.settle_secrets, name="settle-secrets"),
    path("settings/redistil/", redistil.settings, name="redistil"),
    path("redistil/start/", redistil.start, name="press"),
    path("redistil/preview/", redistil.preview, name="preview"),
    path("redistil/preview/<int:memory_id>/", redistil.preview_cell, name="preview-cell"),
    path("redistil/<int:job_id>/", redistil.cells, name="cells"),
    path("redistil/<int:job_id>/undo/", redistil.undo_pass, name="undo"),
]
