"""A restore does not turn back who may get in: the password and the tokens stay as they are."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import DatabaseError, connection
from django.db.migrations.recorder import MigrationRecorder

from soulsite.core.models import Agent, Token
from soulsite.core.storage import database
from soulsite.transfer.backup import tables

Row = dict[str, Any]


@dataclass
class Access:
    """Of the site that is about to be replaced. Empty if there is none, or it is unreadable."""

    owner: Row | None = None
    tokens: list[Row] = field(default_factory=list)
    # When each agent was made, which identifies it across renames and restores.
    agents: dict[int, datetime] = field(default_factory=dict)
    is_same_site: bool = False

    @classmethod
    def read(cls) -> "Access":
        try:
            if not database.has_data():
                return cls()
            database.refuse_newer_data()
            rows = _managers(sorted(MigrationRecorder(connection).applied_migrations()))
            return cls(
                rows["auth_user"].order_by("pk").values().first(),
                list(rows["core_token"].order_by("pk").values()),
                dict(rows["core_agent"].values_list("pk", "created_at")),
            )
        except DatabaseError:
            return cls()

    def apply(self, migrations: list[tables.Migration]) -> int:
        """To the backup's rows, before they are committed. Returns how many tokens stay revoked."""
        rows = _managers(migrations)
        users, joined = rows["auth_user"].order_by("pk"), (self.owner or {}).get("date_joined")
        # A site that was begun anew never had the backup's tokens, and so has revoked none.
        self.is_same_site = (
            rows["core_agent"].filter(created_at__in=self.agents.values()).exists()
            or users.filter(date_joined__in=[joined]).exists()
        )
        if self.owner:
            sign_in = {name: self.owner[name] for name in ("username", "password")}
            if not users.filter(pk__in=users.values_list("pk")[:1]).update(**sign_in):
                users.create(**{name: v for name, v in self.owner.items() if name != "id"})
        if not self.is_same_site:
            return 0
        revoked = rows["core_token"].exclude(digest__in=[token["digest"] for token in self.tokens])
        return int(revoked.delete()[1].get("core.Token", 0))

    def add_later_tokens(self) -> None:
        """Once the database is migrated. A token of an agent that the backup lacks goes."""
        restored = dict(Agent.objects.values_list("created_at", "pk"))
        for token in self.tokens if self.is_same_site else ():
            agent_id = token["agent_id"] and restored.get(self.agents[token["agent_id"]])
            if agent_id or not token["agent_id"]:
                fields = token | {"id": None, "agent_id": agent_id}
                Token.objects.get_or_create(digest=token["digest"], defaults=fields)


def _managers(migrations: list[tables.Migration]) -> dict[str, Any]:
    return {table._meta.db_table: table._base_manager for table in tables.at(migrations)}
