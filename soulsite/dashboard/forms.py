import os
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.validators import RegexValidator
from django.db import transaction

from memory.options import REDISTIL_CONCURRENCY
from soulsite.core.forms import OptionsForm
from soulsite.core.models import Agent
from soulsite.core.options import Origin
from soulsite.llm import endpoint
from soulsite.llm.endpoint import BASE_URL, DISTILLING_MODEL, MODEL, Endpoint


class ModelForm(OptionsForm):
    """The key's field is preserved in the browser when the form comes back with an error."""

    api_key = forms.CharField(
        label="API key",
        required=False,
        max_length=2000,
        validators=[RegexValidator(r"^[!-~]+\Z", "A key has no spaces or accented letters.")],
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"}),
    )
    remove_key = forms.BooleanField(label="Remove the saved key", required=False)
    own = forms.BooleanField(
        label="For this agent only",
        required=False,
        help_text="Otherwise the agent uses the settings that all agents share.",
    )

    def __init__(self, agent: Agent, data: Any = None) -> None:
        super().__init__("model", agent, data)
        self.initial["own"] = Origin.AGENT in self.origins.values()
        self.saved_url = self.initial[BASE_URL.key]
        self.saved_key = endpoint.key_for(self.saved_url, self.chosen)
        self.has_key = bool(self.saved_key)
        if self.initial["own"]:
            self.fields[
                "own"
            ].help_text = (
                "Untick it to drop these settings, and return to the ones that all agents share."
            )
        for option in (MODEL, DISTILLING_MODEL):
            self.fields[option.key].widget.attrs |= {"list": "model-names", "autocomplete": "off"}
        key = self.fields["api_key"]
        key.help_text = "It is never shown again, and goes only to this server."
        if self.has_key:
            key.widget.attrs["placeholder"] = "Saved. Leave empty to keep it."
        if os.environ.get(endpoint.API_KEY):
            key.disabled = self.origins[BASE_URL.key] is Origin.ENVIRONMENT
            key.help_text += (
                f" {endpoint.API_KEY} from the environment goes only to {BASE_URL.key}."
            )

    def typed_endpoint(self) -> Endpoint:
        """The endpoint as the form has it, saved or not."""
        values = self.cleaned_data
        url, model = values[BASE_URL.key], values[DISTILLING_MODEL.key] or values[MODEL.key]
        is_same_server = _origin(url) == _origin(self.saved_url)
        saved = (self.saved_key if is_same_server else "") or endpoint.key_for(url, self.chosen)
        return Endpoint(url, model, values["api_key"] or ("" if values["remove_key"] else saved))

    def clean(self) -> None:
        if self.cleaned_data.get("api_key") and self.cleaned_data.get(BASE_URL.key) == "":
            self.add_error(BASE_URL.key, "Enter the address that the key is for.")


class SavingModelForm(ModelForm):
    """Unlike a test of the typed address, a save must not lose the key of the saved one."""

    def __init__(self, agent: Agent, data: Any = None) -> None:
        super().__init__(agent, data)
        was_own = self.data.get("initial-own", str(self.initial["own"])) == "True"
        self.fields["own"].show_hidden_initial = data is None or "initial-own" in data
        self.returns_to_shared = self.is_bound and was_own and not self["own"].data

    def clean(self) -> None:
        super().clean()
        values = self.cleaned_data
        if self.errors or values["own"] != self.initial["own"] or values["remove_key"]:
            return
        if self.has_key and self._changes_server() and not self.typed_endpoint().api_key:
            self.add_error(
                "api_key",
                f"The saved key is for {_origin(self.saved_url)}, and goes to no other server. "
                "Enter the key for the new address, or tick “Remove the saved key”.",
            )

    def _changes_server(self) -> bool:
        return bool({BASE_URL.key, "api_key", "remove_key"}.intersection(self.changed_data))

    @transaction.atomic
    def save(self) -> None:
        values, typed = self.cleaned_data, self.typed_endpoint()
        owner = self.agent if values["own"] else None
        if self.returns_to_shared:
            for option in self.options:
                option.unset(self.agent)
            endpoint.remove_key(self.agent)
            return
        # An agent's own settings start as a whole copy, which no change to the shared ones reaches.
        is_copied = values["own"] and not self.initial["own"]
        sets_server = is_copied or self._changes_server()
        for option in self.options:
            is_set = is_copied or option.key in self.changed_data
            if (is_set or (option is BASE_URL and sets_server)) and not self[
                option.key
            ].field.disabled:
                option.set(values[option.key], owner)
        if sets_server and not self.fields["api_key"].disabled:
            endpoint.remove_key(owner)
            if typed.api_key:
                endpoint.store_key(typed.api_key, typed.base_url, owner)
        if BASE_URL.key in self.changed_data:
            _match_concurrency_to(typed.base_url, self.saved_url)


def _origin(url: str) -> str:
    parts = urlsplit(url.lower())
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"


def _match_concurrency_to(new_url: str, old_url: str) -> None:
    """A local server answers one call at a time, and queued calls would run out their time."""
    local = {preset.base_url for preset in endpoint.PRESETS if preset.is_local}
    calls, origin = REDISTIL_CONCURRENCY.resolve()
    if new_url in local and origin is Origin.DEFAULT:
        REDISTIL_CONCURRENCY.set(1)
    elif old_url in local and calls == 1:
        in_use = (Endpoint(BASE_URL.get(agent), "") for agent in Agent.objects.all())
        if not any(one.is_local for one in in_use):
            REDISTIL_CONCURRENCY.unset()
