from datetime import date
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from memory.models import Memory, Person
from memory.queries import Filter
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent

STAMPS = [
    ("", "Distilled or not"),
    ("unstamped", "Unstamped"),
    ("stamped", "Distilled or written"),
    ("unusable", "Left out as unusable"),
]
MAX_CHATS_LISTED = 200


class PlainSelect(forms.Select):
    """Django's own renders a template for each option, which was most of the page's time."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        choices = ((key, " selected" * (str(key) == value), label) for key, label in self.choices)
        options = format_html_join("", '<option value="{}"{}>{}</option>', choices)
        return format_html('<select name="{}">{}</select>', name, options)


def _choice_field(label: str, *choices: tuple[str, Any]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=choices, widget=PlainSelect)


def _date_field(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        widget=forms.DateInput({"type": "date"}),
        # Dates at the calendar's ends overflow when they are moved to another time zone.
        validators=[MinValueValidator(date(1000, 1, 1)), MaxValueValidator(date(9000, 1, 1))],
    )


class FilterForm(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=1000)
    tier = _choice_field(
        "Kind", ("", "Any kind"), ("cell", "Single memory"), *Memory.Tier.choices[1:]
    )
    stamp = _choice_field("Distilled", *STAMPS)
    state = _choice_field("State", *Memory.State.choices, ("any", "Any state"))
    chat = forms.IntegerField(required=False, min_value=1, max_value=2**62, widget=PlainSelect)
    person = forms.IntegerField(required=False, min_value=1, max_value=2**62, widget=PlainSelect)
    since = _date_field("From")
    until = _date_field("To")
    pinned = forms.BooleanField(label="Pinned only", required=False)

    def wanted(self) -> Filter:
        """The filter from the fields that are valid. The page names the ones that are not."""
        self.is_valid()
        return Filter(**{name: value for name, value in self.cleaned_data.items() if value})

    def wanted_exactly(self) -> Filter:
        """For an action. Ignoring a broken field would reach more memories than were chosen."""
        if not self.is_valid():
            raise Refusal(f"The filter's “{next(iter(self.errors))}” is not valid.")
        return self.wanted()

    def offer_choices(self, agent: Agent) -> None:
        """The latest chats, and always the chosen one: an import can bring thousands."""
        everyone = agent.chats.values_list("pk", "title", "path", "person__name")
        chats = [*everyone.order_by("-pk")[:MAX_CHATS_LISTED]]
        chats += everyone.filter(pk=chosen) if (chosen := self.wanted().chat) else []
        names = {pk: _name_of(title or path, person) for pk, title, path, person in chats}
        self._offer("chat", "Any chat", names)
        self._offer("person", "Anyone", dict(agent.people.values_list("pk", "name")))

    def _offer(self, name: str, blank: str, names: dict[int, str]) -> None:
        choices = sorted(names.items(), key=lambda choice: choice[1].lower())
        self.fields[name].widget.choices = [("", blank), *((pk, text[:60]) for pk, text in choices)]


def _name_of(chat: str, person: str) -> str:
    return chat if person == Person.DEFAULT_NAME else f"{person[:20]}: {chat}"
