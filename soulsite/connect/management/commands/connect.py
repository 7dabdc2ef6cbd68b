import sys
from argparse import BooleanOptionalAction
from typing import Any
from urllib.parse import quote

from django.core.management import call_command
from django.core.management.base import CommandError, CommandParser
from django.db import transaction

from soulsite.connect import contacts
from soulsite.connect.installing import installation
from soulsite.connect.installing.setups import SETUPS, Setup
from soulsite.core.agents import attach_home, get_agent
from soulsite.core.auth.tokens import create_token, find_token
from soulsite.core.commands import SiteCommand
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent, ProxyMode
from soulsite.core.storage.database import server_address

USUAL_ADDRESS = "http://127.0.0.1:8000"


class Command(SiteCommand):
    help = "Connect Claude Code, Codex, OpenClaw or Hermes, by a hook or a plugin."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("client", choices=SETUPS)
        add("--agent", default=Agent.DEFAULT_NAME, metavar="NAME", help="default: %(default)s")
        add("--url", help="the server's address, if it is not the one that runs here")
        add("--token", help="with --url, for a server on another machine")
        add("--me", action="append", metavar="ID", help="a sender who is you, such as telegram:123")
        add("--sample-soul", action="store_true", help="add the built-in soul, until you write one")
        add("--import", action=BooleanOptionalAction, help="import past sessions, without asking")
        add("--dry-run", action="store_true", help="show the change to its settings, and stop")

    def execute(self, *args: Any, **options: Any) -> Any:
        self.needs_database = not options["token"]
        return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["token"] and (not options["url"] or options["import"] or options["sample_soul"]):
            raise Refusal("--token needs --url, and takes neither --import nor --sample-soul.")
        setup = SETUPS[options["client"]]()
        change, saved = installation.plan(setup), installation.saved_link(setup)
        self.stdout.write(f"{change.path}:\n{change.diff or 'It needs no change.'}\n\n")
        if options["dry_run"]:
            return
        site = (options["url"] or server_address() or USUAL_ADDRESS).rstrip("/")
        agent = None if options["token"] else get_agent(options["agent"])
        link = {
            "client": setup.name,
            "url": f"{site}/api/v1/agents/{quote(agent.name if agent else options['agent'])}",
            "token": options["token"],
            "me": options["me"] or saved.get("me", []),
            "is_remote": agent is None,
        }
        if agent is None:
            installation.announce(link)
            installation.install(setup, change, link)
        else:
            with transaction.atomic():
                link["token"] = _token(setup, agent, saved.get("token", ""), options["sample_soul"])
                installation.install(setup, change, link)
                if link != saved:
                    contacts.note_set_up(agent, setup.name, f"token “{setup.title}”")
            self._attach(setup, agent, change.new)
            self._offer_import(setup, agent, options["import"], link["me"])
        copy = f" Its earlier settings are in {setup.settings.name}{installation.COPY_SUFFIX}."
        self.stdout.write(
            f"{setup.title} is connected to the agent {agent or options['agent']} at {site}."
            f"{copy * bool(change.old and change.diff)}\n{setup.next_step}"
        )
        if agent and not (options["url"] or server_address()):
            self.stdout.write("Soulsite is not running. Turns will wait until `soulsite start`.")

    def _attach(self, setup: Setup, agent: Agent, settings_text: str) -> None:
        if agent.attached_home or not (folder := setup.workspace(settings_text)):
            return
        if (agent.home / "SOUL.md").exists():
            self.stdout.write(f"{folder} is not attached, as {agent} has a soul of its own.")
            return
        try:
            attach_home(agent, str(folder))
            self.stdout.write(f"{folder} is now the agent's home, so you can edit its soul here.")
        except Refusal as refusal:
            self.stdout.write(f"Its workspace is not attached. {refusal}")

    def _offer_import(
        self, setup: Setup, agent: Agent, is_wanted: bool | None, me: list[str]
    ) -> None:
        found = [
            path for path in setup.past_sessions() if path.is_file() or any(path.rglob("*.jsonl*"))
        ]
        if found and is_wanted is None:
            if not sys.stdin.isatty():
                self.stdout.write(
                    f"To import its past sessions: soulsite connect {setup.name} --import"
                )
                return
            is_wanted = input(f"Import {setup.title}'s past sessions? [y/N] ").lower()[:1] == "y"
        for path in found if is_wanted else ():
            try:
                call_command("import", str(path), agent=agent.name, me=me, stdout=self.stdout)
            except CommandError as error:
                self.stdout.write(f"{path} is not imported. {error}")


def _token(setup: Setup, agent: Agent, earlier: str, adds_sample_soul: bool) -> str:
    """The one that it has already, if that is for this agent."""
    known = find_token(earlier)
    if known and known.agent_id != agent.pk and known.name == setup.title:
        known.delete()
    person = "me" * setup.is_one_persons
    is_usable = known and known.pk and known.agent_id == agent.pk
    secret = earlier if is_usable else create_token(setup.title, agent=agent, person=person)
    if adds_sample_soul and (token := find_token(secret)):
        token.mode = ProxyMode.FULL
        token.save(update_fields=["mode"])
    return secret
