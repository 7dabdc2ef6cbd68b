import re

from django.db import models

from brain.models.documents import Revision
from brain.models.proposals import Proposal
from memory.text.words import fold
from soulsite.core.models import Agent
from soulsite.jobs.models import Job


class Check(models.Model):
    """A question to put to a soul, with phrases that its answer must or must not contain."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="checks")
    question = models.CharField(max_length=2000)
    required = models.CharField(max_length=500, blank=True)
    forbidden = models.CharField(max_length=500, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"check {self.pk}"

    def faults_in(self, answer: str) -> list[str]:
        def has(phrase: str) -> bool:
            # Whole words, so that "no" is not found in "know". Some scripts have no spaces.
            pattern = rf"(?<![a-z0-9]){re.escape(_plain(phrase))}(?![a-z0-9])"
            return bool(re.search(pattern, _plain(answer)))

        lacking = [f"lacks “{phrase}”" for phrase in _phrases(self.required) if not has(phrase)]
        return lacking + [f"has “{phrase}”" for phrase in _phrases(self.forbidden) if has(phrase)]


def _phrases(text: str) -> list[str]:
    return [phrase.strip() for phrase in text.split(",") if phrase.strip()]


def _plain(text: str) -> str:
    return " ".join(fold(text).replace("’", "'").split())


class CheckRun(models.Model):
    """The two identities that a job puts the questions to."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="check_run")
    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="check_runs")
    against = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    changes = models.PositiveIntegerField()
    current_prompt = models.TextField()
    proposed_prompt = models.TextField()

    def __str__(self) -> str:
        return f"check run {self.pk}"


class CheckAnswer(models.Model):
    run = models.ForeignKey(CheckRun, models.CASCADE, related_name="answers")
    question = models.TextField()
    current = models.TextField(blank=True)
    proposed = models.TextField(blank=True)
    current_faults = models.JSONField(default=list)
    proposed_faults = models.JSONField(default=list)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"check answer {self.pk}"
