from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.functional import cached_property

from soulsite.core.models import Agent
from soulsite.core.text.masking import blank_out

_STABLE = {"Identity", "Brain", "Task"}


class SystemText(models.Model):
    """The part of a prompt that stays the same from turn to turn, stored once."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="system_texts", db_index=False)
    digest = models.CharField(max_length=64)
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "digest"], name="one_system_text")]

    def __str__(self) -> str:
        return f"system text {self.pk}"


class Receipt(models.Model):
    """The exact prompt of one turn, and why each memory was shown or held back."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="receipts", db_index=False)
    person = models.CharField(max_length=200)
    chat = models.CharField(max_length=300)
    turn = models.CharField(max_length=40, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    shown = models.JSONField(default=list)  # Ids, which is all that rotation reads.
    # For all that it told from memory: whether that is a message, its id, and its telling terms.
    given = models.JSONField(default=list)
    message = models.TextField(blank=True)
    parts = models.JSONField(default=list)
    memories = models.JSONField(default=list)
    system = models.ForeignKey(SystemText, models.CASCADE, null=True, related_name="receipts")
    rest = models.TextField()  # The prompt, after its system text.

    # Only while the turn lasts. What is stored has its secrets blanked out.
    as_sent = ""

    class Meta:
        indexes = [models.Index(fields=["agent", "created_at"], name="receipt_timeline")]

    def __str__(self) -> str:
        return f"receipt {self.pk}"

    @cached_property
    def prompt(self) -> str:
        return self.as_sent or (self.system.text if self.system else "") + blank_out(self.rest)

    def store(self) -> None:
        if stable := self.stable_text:
            digest = salted_hmac("system text", stable, algorithm="sha256").hexdigest()
            text: dict[str, Any] = {"text": lambda: blank_out(stable)}
            known = self.agent.system_texts.only("pk")
            self.system, _ = known.get_or_create(agent=self.agent, digest=digest, defaults=text)
        self.rest = blank_out(self.prompt[len(stable) :])
        self.save()

    @property
    def tokens(self) -> int:
        return sum(part["tokens"] for part in self.parts)

    def parts_with_text(self) -> list[dict[str, Any]]:
        found, start = [], 0
        for part in self.parts:
            found.append({**part, "text": self.prompt[start : start + part["chars"]]})
            start += part["chars"] + len("\n\n")
        return found

    @property
    def stable_text(self) -> str:
        """What goes in the system message."""
        return "\n\n".join(p["text"] for p in self.parts_with_text() if p["name"] in _STABLE)

    @property
    def recalled_text(self) -> str:
        """From the profile on, which goes at the head of the person's message."""
        return "\n\n".join(p["text"] for p in self.parts_with_text() if p["name"] not in _STABLE)

    def as_json(self) -> dict[str, Any]:
        receipt = {"id": self.pk, "tokens": self.tokens, "parts": self.parts}
        return {"prompt": self.prompt, "receipt": {**receipt, "memories": self.memories}}
