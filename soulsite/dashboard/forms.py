import os
from typing import Any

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
    api_key = forms.CharField(
        label="API key",
        required=False,
        max_length=2000,
        validators=[RegexValidator(r"^[!-~]+\Z", "A key has no spaces or accented letters.")],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    remove_key = forms.BooleanField(label="Remove the saved key", required=False)
    own = forms.BooleanField(
        label="For this agent only",
        required=False,
        help_text="Otherwise these are the settings of every agent that has none of its own.",
    )

    def __init__(self, agent: Agent, data: Any = None) -> None:
        super().__init__("model", agent, data)
        self.initial["own"] = Origin.AGENT in self.origins.values()
        self.has_key = bool(endpoint.key_for(self.initial[BASE_URL.key], self.chosen))
        for option in (MODEL, DISTILLING_MODEL):
            self.fields[option.key].widget.attrs |= {"list": "model-names", "autocomplete": "off"}
        key = self.fields["api_key"]
        key.help_text = "It is never shown again, and goes only to this address."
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
        saved = "" if values["remove_key"] else endpoint.key_for(values[BASE_URL.key], self.chosen)
        model = values[DISTILLING_MODEL.key] or values[MODEL.key]
        return Endpoint(values[BASE_URL.key], model, values["api_key"] or saved)

    def clean(self) -> None:
        if self.cleaned_data.get("api_key") and self.cleaned_data.get(BASE_URL.key) == "":
            self.add_error(BASE_URL.key, "Enter the address that the key is for.")

    @transaction.atomic
    def save(self) -> None:
        values, typed = self.cleaned_data, self.typed_endpoint()
        owner = self.agent if values["own"] else None
        for option in self.options:
            if not self.fields[option.key].disabled:
                option.unset(self.agent)
                option.set(values[option.key], owner)
        endpoint.remove_key(self.agent)
        endpoint.remove_key(owner)
        if typed.api_key and not self.fields["api_key"].disabled:
            endpoint.store_key(typed.api_key, typed.base_url, owner)
        if BASE_URL.key in self.changed_data:
            _match_concurrency_to(typed.base_url, self.initial[BASE_URL.key])


def _match_concurrency_to(new_url: str, old_url: str) -> None:
    """A local server answers one call at a time, and queued calls would run out their time."""
    local = {preset.base_url for preset in endpoint.PRESETS if preset.is_local}
    if new_url in local:
        REDISTIL_CONCURRENCY.set(1)
    elif (
        old_url in local and REDISTIL_CONCURRENCY.get() == 1 and not Endpoint(new_url, "").is_local
    ):
        REDISTIL_CONCURRENCY.unset()
