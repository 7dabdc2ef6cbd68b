"""Settings that users change. Each is declared once, for its form, validation and documentation.

A value comes from the environment, else the agent's own setting, else the site's, else its default.
"""

import json
import os
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, TypeVar, cast

from django import forms
from django.core.exceptions import ValidationError
from django.db import connection
from django.utils.functional import cached_property

from soulsite.core.errors import Refusal
from soulsite.core.models import Agent, StoredOption

T = TypeVar("T")

REGISTRY: "dict[str, Option[Any]]" = {}


class Origin(StrEnum):
    ENVIRONMENT = "environment"
    AGENT = "this agent"
    SITE = "all agents"
    DEFAULT = "default"


@dataclass(frozen=True, kw_only=True)
class Option(Generic[T]):
    key: str
    section: str
    label: str
    help: str
    default: T
    field: forms.Field
    per_agent: bool = False
    is_rarely_needed: bool = False  # Then it comes last on its page.
    # A greater number in the environment counts as this one, and does not stop the start.
    ceiling: int | None = None

    def __post_init__(self) -> None:
        REGISTRY[self.key] = self

    def get(self, agent: Agent | None = None) -> T:
        return self.resolve(agent)[0]

    def resolve(self, agent: Agent | None = None) -> tuple[T, Origin]:
        return Snapshot(agent).resolve(self)

    def set(self, value: T, agent: Agent | None = None) -> None:
        StoredOption.objects.update_or_create(agent=agent, key=self.key, defaults={"value": value})

    def unset(self, agent: Agent | None = None) -> None:
        StoredOption.objects.filter(agent=agent, key=self.key).delete()

    def parse(self, text: str) -> T:
        if self.ceiling and re.fullmatch(r"\d{1,18}", text):
            text = str(min(int(text), self.ceiling))
        try:
            return cast(T, self.field.clean(text))
        except ValidationError as error:
            problem = " ".join(error.messages)
            raise Refusal(f"{self.key} in the environment is not valid. {problem}") from None


class Snapshot:
    """The options as they stand for an agent, for reading several with one query."""

    def __init__(self, agent: Agent | None = None) -> None:
        self.agent = agent

    @cached_property
    def _rows(self) -> dict[tuple[str, Origin], Any]:
        # Plain SQL, as all work reads options: building the query would be most of the cost.
        with connection.cursor() as cursor:
            cursor.execute(
                f'SELECT "key", agent_id, value FROM {StoredOption._meta.db_table} '
                "WHERE agent_id IS NULL OR agent_id = %s",
                [self.agent.pk if self.agent else 0],
            )
            return {
                (key, Origin.AGENT if owner else Origin.SITE): json.loads(value)
                for key, owner, value in cursor.fetchall()
            }

    def stored(self, key: str) -> list[tuple[Any, Origin]]:
        """The agent's own value and then the site's, where there are any."""
        places = (Origin.AGENT, Origin.SITE)
        return [(self._rows[key, place], place) for place in places if (key, place) in self._rows]

    def resolve(self, option: Option[T]) -> tuple[T, Origin]:
        if text := os.environ.get(option.key, "").strip():
            return option.parse(text), Origin.ENVIRONMENT
        return next(iter(self.stored(option.key)), (option.default, Origin.DEFAULT))

    def __getitem__(self, option: Option[T]) -> T:
        return self.resolve(option)[0]


def in_section(section: str) -> list[Option[Any]]:
    return [option for option in REGISTRY.values() if option.section == section]


def check_environment() -> None:
    """Refuse a bad environment variable at the start, not in the middle of some later work."""
    for option in REGISTRY.values():
        if option.key in os.environ:
            option.get()


def number(low: int, high: int) -> forms.IntegerField:
    message = f"Enter a whole number from {low:,} to {high:,}."
    errors = dict.fromkeys(("required", "invalid", "min_value", "max_value"), message)
    return forms.IntegerField(min_value=low, max_value=high, error_messages=errors)


class Amount(forms.FloatField):
    """Left empty, it is 0."""

    def to_python(self, value: Any) -> Any:
        return super().to_python(value) or 0.0


class Switch(forms.BooleanField):
    """A checkbox that also reads the usual spellings of an environment variable."""

    def __init__(self) -> None:
        super().__init__(required=False)

    def to_python(self, value: Any) -> bool:
        word = str(value).lower()
        if word not in {"1", "true", "yes", "on", "0", "false", "no", "off"}:
            raise ValidationError("Use on or off (or true or false, 1 or 0).")
        return word in {"1", "true", "yes", "on"}
