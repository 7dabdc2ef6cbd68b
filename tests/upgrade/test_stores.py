"""Today's code opens what each release left: its data folder, its backup and its export.

These tests see only what a user sees, so that they hold however the code is arranged. fill.py
makes the fixtures. A store is opened with the clock set to the day on which it was closed, so no
note has expired and no roll-up is due, and once more ten years later.
"""

import json
import shutil
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from pathlib import Path
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import pytest

from tests.support.model_server import ModelServer, says
from tests.support.site import wait_for
from tests.upgrade.reading import read_api, read_zip, rows_of
from tests.upgrade.running import Api, TimedSite, sign_in

RELEASES = Path(__file__).with_name("releases")
WHOLE_SITES = ("folder", "backup", "backup-on-postgresql")
WAYS = (*WHOLE_SITES, "export")
LATER = "folder-ten-years-later"

GONE = ("forgotten", "edited_away", "regenerated", "erased")
# Erasures are hashes, some of which may lapse. Importing again shows whether they still work.
TABLES = (
    *("settings", "people", "chats", "messages", "memories", "links", "profiles", "notes"),
    *("learnings", "tasks", "commits", "revisions", "files", "proposals", "checks"),
)
# The code's own bookkeeping, which the manual does not describe.
BOOKKEEPING = {"messages": ["uncompiled_from"], "memories": ["origin_key"], "notes": ["subject"]}


class Store:
    """A fixture, opened by a running server. It is read before any test can change it."""

    def __init__(self, release, way, site, stack):
        self.way, self.site = way, site
        self.fixtures = shutil.copytree(RELEASES / release, site.folder / "fixtures")
        self.expected = json.loads((self.fixtures / "expected.json").read_text())
        closed_at = datetime.fromisoformat(self.expected["closed_at"])
        site.set_clock(closed_at + timedelta(days=3653 if way == LATER else 0))

        # The stored model's address is no real one. Calls to it come here.
        self.model = stack.enter_context(closing(ModelServer()))
        site.env = {k: v for k, v in site.env.items() if not k.lower().endswith("_proxy")}
        site.env["http_proxy"] = self.model.url.removesuffix("/v1")

        token = self._open()
        self.api = stack.enter_context(closing(Api(site.url, token)))
        if way == LATER:
            marker = self.expected["awaits_diary"]
            wait_for(lambda: self.api.recalled(marker, tiers=["diary"]))
        self.shown = read_api(self.api)
        self.missing, self.leaks = self.find_missing(), self.find_leaks()

    def _open(self):
        """Start the server, and return a token for it."""
        site, token = self.site, self.expected["token"]
        if self.way == "export":
            site.env["SOUL_TIME_ZONE"] = self.expected["time_zone"]
            commands = ("import", self.fixtures / "export.zip"), ("token", "new")
            self.exported, (report, token) = self.export(*commands)
            assert report["skipped"] == []
        elif self.way.startswith("backup"):
            self.exported, _ = self.export(("restore", self.fixtures / "backup.zip"))
        else:
            with ZipFile(self.fixtures / "data.zip") as archive:
                archive.extractall(site.data)
        site.start()
        if self.way == "folder":  # Only now, so that it is the server that migrates.
            self.exported, _ = self.export()
        return token

    def export(self, *first):
        """A fresh export's files, and the replies of any commands that come first."""
        path = self.site.folder / "fresh.zip"
        *replies, _ = self.site.json_of_each(*first, ("export", path))
        return read_zip(path), replies

    def markers(self, *kinds):
        return [marker for kind in kinds for marker in self.expected[kind]]

    def find_missing(self):
        return [
            (marker, person, tier)
            for marker, person, tier in self.expected["live"]
            if not self.api.recalled(marker, person=person, **({"tiers": [tier]} if tier else {}))
        ]

    def find_leaks(self):
        """Each marker that should be gone, with a place that still shows it."""
        markers, shown = self.markers(*GONE), read_api(self.api)
        places = {
            "messages": shown["messages"],
            "memories": [one for one in shown["memories"] if one["state"] == "active"],
            "profile": self.api("profile"),
        }
        for n, marker in enumerate(markers):
            places[f"recall {n}"] = self.api.recalled(marker)
            places[f"prompt {n}"] = self.api("prompt", {"message": marker})["prompt"]
        return found_in(places, markers)


def found_in(places, markers):
    return [
        (marker, name)
        for name, content in places.items()
        for marker in markers
        if marker.lower() in str(content).lower()
    ]


def as_released(now, then):
    """`now`, without the fields that have been added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_released(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list):
        return [*map(as_released, now, then), *now[len(then) :]]
    return now


def renumbered(rows):
    """With ids that count from 1, in their old order."""
    number = {row["id"]: n for n, row in enumerate(rows, 1)}
    references = ("id", "superseded_by")
    return [row | {key: number[row[key]] for key in references if row.get(key)} for row in rows]


def without(row, *fields):
    return {key: value for key, value in row.items() if key not in fields}


@pytest.fixture(scope="module")
def opened(tmp_path_factory, request):
    """Opens a release's store in a way, once for the whole module."""
    stores = {}

    def open_once(release, way):
        if (release, way) not in stores:
            database = request.getfixturevalue("postgres").dsn if "postgresql" in way else ""
            site = TimedSite(tmp_path_factory.mktemp("store"), database)
            stack.enter_context(closing(site))
            stores[release, way] = None
            stores[release, way] = Store(release, way, site, stack)
        assert stores[release, way], "It did not open. See the first test that tried."
        return stores[release, way]

    with ExitStack() as stack:
        yield open_once


@pytest.fixture
def store(opened, request):
    return opened(*request.param)


def opened_as(*ways):
    cases = [
        pytest.param((release, way), id=name, marks=pytest.mark.xdist_group(name))
        for release in sorted(folder.name for folder in RELEASES.iterdir())
        for way in ways
        for name in [f"{release}-{way}"]
    ]
    return pytest.mark.parametrize("store", cases, indirect=True)


@opened_as(*WAYS)
@pytest.mark.parametrize("part", ["people", "chats", "memories", "learnings", "commits", "brain"])
def test_the_api_shows_the_same_records(store, part):
    now, then = store.shown[part], store.expected["api"][part]
    if store.way == "export" and part in {"memories", "learnings"}:
        now, then = renumbered(now), renumbered(then)
    assert as_released(now, then) == then


@opened_as(*WAYS, LATER)
def test_the_api_shows_the_same_soul(store):
    then = store.expected["api"]["soul"]
    if store.way == "export":
        then = without(then, "revision")
    assert as_released(store.shown["soul"], then) == then


@opened_as(*WAYS, LATER)
def test_the_api_shows_the_same_messages(store):
    now, then = (
        without(shown["messages"], *store.expected["unsettled_messages"])
        for shown in (store.shown, store.expected["api"])
    )
    assert (list(now), as_released(now, then)) == (list(then), then)


@opened_as(*WAYS)
@pytest.mark.parametrize("table", TABLES)
def test_a_fresh_export_has_the_released_rows(store, table):
    released = read_zip(store.fixtures / "export.zip")
    then = [without(row, *BOOKKEEPING.get(table, ())) for row in rows_of(released, table)]
    now = rows_of(store.exported, table)
    if table == "messages":
        people = {row["id"]: row["name"] for row in rows_of(released, "people")}
        chats = {
            c["id"]: f"{people[c['person_id']]} {c['path']}" for c in rows_of(released, "chats")
        }
        for row in then:
            if (
                f"{chats[row['chat_id']]} {row['source_id']}"
                in store.expected["unsettled_messages"]
            ):
                del row["withheld"]
    if table == "profiles":
        now = now[: len(then)]  # An upgrade may write a new version.
    assert then
    assert as_released(now, then) == then


@opened_as(*WAYS, LATER)
def test_each_live_fact_is_recalled(store):
    assert store.missing == []


@opened_as(*WAYS, LATER)
def test_nothing_forgotten_edited_away_regenerated_or_erased_is_shown(store):
    assert store.leaks == []


@opened_as(*WAYS, LATER)
def test_an_archived_cell_is_not_recalled(store):
    assert [m for m in store.markers("archived") if store.api.recalled(m, tiers=["cell"])] == []


@opened_as(*WAYS, LATER)
def test_a_superseded_memory_keeps_its_state_and_its_successor(store):
    states = {one["id"]: one["state"] for one in store.shown["memories"]}
    for marker in store.markers("superseded"):
        cells = (one for one in store.shown["memories"] if one["tier"] == "cell")
        (old,) = (cell for cell in cells if marker in cell["text"])
        assert (old["state"], states[old["superseded_by"]]) == ("superseded", "active")


@opened_as(*WAYS)
def test_a_fresh_export_holds_nothing_erased(store):
    assert found_in(store.exported, store.markers("erased")) == []


@opened_as(*WAYS)
def test_the_readable_memories_of_a_fresh_export_hold_nothing_taken_back(store):
    readable = {"memories.md": store.exported["memories.md"]}
    assert found_in(readable, [store.expected["shared"], *store.markers(*GONE)]) == [
        (store.expected["shared"], "memories.md")
    ]


@opened_as(*WAYS)
def test_each_person_recalls_only_their_own(store):
    private = store.expected["private"]
    recalled = {
        person: [marker for marker in private.values() if store.api.recalled(marker, person=person)]
        for person in private
    }
    assert recalled == {person: [marker] for person, marker in private.items()}


@opened_as(*WAYS)
def test_a_group_chat_recalls_only_what_is_shared(store):
    shared, where = store.expected["shared"], store.expected["group_chat"]
    markers = [shared, *store.expected["private"].values()]
    assert [marker for marker in markers if store.api.recalled(marker, **where)] == [shared]


@opened_as(*WAYS, LATER)
def test_the_profile_keeps_the_owners_line(store):
    assert store.expected["owners_line"] in store.api("profile")["profile"]


@opened_as(*WAYS)
def test_a_note_still_holds(store):
    assert any(store.expected["note"] in note["text"] for note in store.api("profile")["notes"])


@opened_as(LATER)
def test_a_note_expires(store):
    assert store.api("profile")["notes"] == []


@opened_as(LATER)
def test_the_roll_up_changes_no_cell(store):
    now, then = (
        [one for one in shown["memories"] if one["tier"] == "cell"]
        for shown in (store.shown, store.expected["api"])
    )
    assert as_released(now, then) == then


@opened_as(*WHOLE_SITES)
def test_proposals_keep_their_ids_and_states(store):
    then = store.expected["proposals"]
    assert as_released([store.api(f"proposals/{one['id']}") for one in then], then) == then


@opened_as(*WHOLE_SITES)
def test_a_receipt_can_still_be_read(store):
    receipt = store.expected["receipt"]
    assert receipt["holds"] in store.api(f"receipts/{receipt['id']}")["prompt"]


@opened_as(*WHOLE_SITES)
def test_the_password_signs_in(store):
    assert sign_in(store.site.url, **store.expected["account"]) == 200


@opened_as(*WHOLE_SITES)
def test_a_narrowed_token_stays_narrow(store):
    with closing(Api(store.site.url, store.expected["narrow_token"])) as api:
        assert api("people")["results"] == [{"name": "Odo"}]
        api("tasks", {}, status=403)


@opened_as(*WAYS)
def test_the_agents_stored_limit_holds(store):
    message = " ".join(marker for marker, *_ in store.expected["live"])
    receipt = store.api("prompt", {"message": message, "chat": "new"})["receipt"]
    shown = [one for one in receipt["memories"] if not one["held_back"]]
    assert 0 < len(shown) <= store.expected["recall_limit"]


@opened_as(*WHOLE_SITES)
def test_the_sites_stored_time_zone_holds(store):
    route, noon = f"/agents/{store.expected['model']['agent']}/memories", "2025-01-01T12:00:00"
    (pk,) = store.api(route, {"memories": [{"text": "The gate is blue.", "at": noon}]})["ids"]
    expected = datetime.fromisoformat(noon).replace(tzinfo=ZoneInfo(store.expected["time_zone"]))
    assert datetime.fromisoformat(store.api(f"{route}/{pk}")["at"]) == expected


@opened_as(*WHOLE_SITES)
def test_the_stored_model_gets_its_stored_key(store):
    model = store.expected["model"]
    store.model.always(says("Hello."))
    body = {"model": "any", "messages": [{"role": "user", "content": "Hello?"}]}
    store.api.http.post(f"/agents/{model['agent']}/v1/chat/completions", json=body)
    assert {(one.path, one.headers["authorization"]) for one in store.model.requests} == {
        (f"{model['url']}/chat/completions", f"Bearer {model['key']}")
    }


@opened_as("folder", "backup-on-postgresql", "export")
def test_importing_the_same_files_again_brings_nothing_back(store):
    files = sorted((store.fixtures / "imports").iterdir())
    exported, _ = store.export(*(("import", file) for file in files))
    assert store.find_leaks() + found_in(exported, store.markers("erased")) == []
