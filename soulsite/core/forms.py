from copy import deepcopy
from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.forms.renderers import TemplatesSetting

from soulsite.core import options
from soulsite.core.models import Agent
from soulsite.core.options import Origin


class Renderer(TemplatesSetting):
    form_template_name = "core/_form.html"
    field_template_name = "core/_field.html"


class OwnerForm(BaseUserCreationForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = ""
        self.fields["password1"].help_text = "At least 8 characters, and not a common one."
        self.fields["password2"].help_text = ""
        self.fields["password2"].label = "Password again"

    class Meta:
        model = User
        fields = ["username"]


class OptionField(forms.BoundField):
    """A field that can tell its template where the value came from."""

    form: "OptionsForm"

    @property
    def origin(self) -> Origin | None:
        return self.form.origins.get(self.name)


class OptionsForm(forms.Form):
    """The options of one section, as they stand for one agent."""

    bound_field_class = OptionField

    def __init__(self, section: str, agent: Agent, data: Any = None) -> None:
        super().__init__(data)
        self.agent, self.chosen = agent, options.Snapshot(agent)
        self.options = sorted(options.in_section(section), key=lambda one: one.is_rarely_needed)
        self.origins: dict[str, Origin] = {}
        for option in self.options:
            self.initial[option.key], self.origins[option.key] = self.chosen.resolve(option)
            field = self.fields[option.key] = deepcopy(option.field)
            field.label, field.help_text = option.label, option.help
            field.disabled = self.origins[option.key] is Origin.ENVIRONMENT
            # Changes count from what the page showed, so an old tab does not undo a newer save.
            field.show_hidden_initial = data is None or self.add_initial_prefix(option.key) in data

    @transaction.atomic
    def save(self) -> None:
        for option in self.options:
            if option.key in self.changed_data:
                option.set(self.cleaned_data[option.key], self.agent if option.per_agent else None)
