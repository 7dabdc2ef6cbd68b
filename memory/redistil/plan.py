"""What a press would do: with which engine, to which cells, and at what cost."""

from dataclasses import dataclass
from math import ceil

from django.db.models import Avg, F, QuerySet
from django.db.models.functions import Length
from django.utils.functional import cached_property

from memory import options, queries
from memory.beliefs import reconciling
from memory.extract import prompt
from memory.models import Author, Memory, Source
from memory.options import active_endpoint
from memory.text.speakers import Speakers
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.jobs.models import JobItem
from soulsite.llm import prices
from soulsite.llm.tokens import estimate_tokens

SAMPLE_SIZE = 100
ANSWER_TOKENS = 200
STATEMENTS_PER_CELL = 2
# Until a model has been timed here: tokens read and written in a second, by a typical one.
LOCAL_SPEED, HOSTED_SPEED = (200, 20), (4000, 70)
RULES_SECONDS_PER_CELL = 0.02


@dataclass(frozen=True)
class Estimate:
    tokens: int
    seconds: float
    is_measured: bool
    dollars: float | None = None


class Plan:
    def __init__(self, agent: Agent, within: queries.Filter | None = None) -> None:
        self.agent = agent
        self.endpoint = active_endpoint(Snapshot(agent))
        self.limit = options.REDISTIL_LIMIT.get() if self.endpoint else None
        self.cells = queries.unstamped(agent)
        if within:
            self.cells &= queries.find(agent, within).order_by()
        is_unusable = queries.is_unusable(agent)
        self.unusable = self.cells.filter(is_unusable)
        self._eligible = self.cells.exclude(is_unusable)
        if not self.endpoint:
            self._eligible = self._eligible.filter(author=Author.RAW)

    @property
    def to_send(self) -> QuerySet[Memory]:
        """Cells never tried go first, newest first, so that stubborn ones starve no others."""
        order = (F("tried_at").asc(nulls_first=True), "-event_at", "-pk")
        return self._eligible.order_by(*order)[: self.limit]

    @cached_property
    def unstamped_count(self) -> int:
        return self.cells.count()

    @cached_property
    def unusable_count(self) -> int:
        return self.unusable.count()

    @cached_property
    def distillable_count(self) -> int:
        return self._eligible[: self.limit].count()

    @property
    def left_over_count(self) -> int:
        """Usable cells past the limit, or ones that the rules have already condensed."""
        return self.unstamped_count - self.unusable_count - self.distillable_count

    @cached_property
    def estimate(self) -> Estimate:
        count = self.distillable_count
        if not (self.endpoint and count):
            return Estimate(0, count * RULES_SECONDS_PER_CELL, is_measured=False)
        read = self._mean_prompt_tokens()
        reading, writing = LOCAL_SPEED if self.endpoint.is_local else HOSTED_SPEED
        timed = JobItem.objects.filter(
            job__params__model=self.endpoint.model, outcome__in=["rewritten", "skipped"]
        )
        measured = timed.order_by("-pk")[:SAMPLE_SIZE].aggregate(mean=Avg("seconds"))["mean"]
        reconciling_calls = count * STATEMENTS_PER_CELL / reconciling.STATEMENTS_PER_CALL
        rounds = ceil((count + reconciling_calls) / options.REDISTIL_CONCURRENCY.get())
        tokens = count * (read + ANSWER_TOKENS) + reconciling_calls * reconciling.TOKENS_PER_CALL
        return Estimate(
            tokens=int(float(f"{tokens:.2g}")),
            seconds=rounds * (measured or read / reading + ANSWER_TOKENS / writing),
            is_measured=bool(measured),
            dollars=self._dollars(tokens / count - ANSWER_TOKENS),
        )

    def _dollars(self, read: float) -> float | None:
        """`read` is for one memory."""
        chosen, count = Snapshot(self.agent), self.distillable_count
        reading, writing = chosen[options.PRICE_READ], chosen[options.PRICE_WRITTEN]
        if reading or writing:
            return count * (read * reading + ANSWER_TOKENS * writing) / 1e6
        each = prices.dollars(self.endpoint, read, ANSWER_TOKENS) if self.endpoint else None
        return None if each is None else each * count

    def _mean_prompt_tokens(self) -> float:
        ids = list(self.to_send.values_list("pk", flat=True))
        sample = Memory.objects.filter(pk__in=ids[:: ceil(len(ids) / SAMPLE_SIZE) or 1])
        texts = dict(sample.values_list("pk", "text"))
        # The model reads the messages, which are longer than a cell that the rules condensed.
        chars = dict.fromkeys(texts, 0)
        spans = Source.objects.filter(memory__in=texts).annotate(whole=Length("message__text"))
        for cell, start, end, whole in spans.values_list("memory", "start", "end", "whole"):
            chars[cell] += (end or whole) - start
        tokens = sum(
            estimate_tokens(text) * max(1, chars[cell] / max(len(text), 1))
            for cell, text in texts.items()
        )
        frame = sum(estimate_tokens(t["content"]) for t in prompt.question([], Speakers()).turns)
        return frame + tokens / max(len(texts), 1)
