"""The job that compiles each chat that is due."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.db.models import Max, Q

from memory import options
from memory.derive import profile
from memory.extract.attempt import Distiller, distiller
from memory.ingest import backlog, extraction
from memory.lines import LineReader
from memory.models import Chat, Unusable
from memory.options import active_endpoint
from memory.text.transcript import CELL_CHARS
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.formatting import count
from soulsite.jobs import control, usage
from soulsite.jobs.kinds import Commit, JobKind, SetUpAgain, Work, register
from soulsite.jobs.leases import FAILED, Lease, Result
from soulsite.jobs.models import Job
from soulsite.llm.endpoint import INPUT_BUDGET, Endpoint

COMPILED, BY_RULES_INSTEAD = "compiled", "by_rules_instead"


def start_where_due() -> None:
    for agent in Agent.objects.filter(pk__in=backlog.waiting().values("agent")):
        if options.PLUGIN_ENABLED.get(agent) and (chats := backlog.due(agent)):
            control.start_routine(Compile, agent, chats)


def compile_now(agent: Agent, *, by: str) -> Job:
    """Without waiting for the chats to go quiet."""
    chats = backlog.waiting().filter(agent=agent).values_list("chat", flat=True).distinct()
    return control.start_routine(Compile, agent, list(chats), by=by, params={"now": True})


@register
class Compile(JobKind):
    name = "compile"
    title = "Compiling conversations"
    outcomes = (COMPILED, BY_RULES_INSTEAD, FAILED)
    can_pause = False
    is_routine = True

    def concurrency(self) -> int:
        return options.REDISTIL_CONCURRENCY.get()

    def spends(self, job: Job) -> bool:
        return bool(active_endpoint(Snapshot(job.agent)))

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        endpoint = active_endpoint(Snapshot(job.agent))
        with distiller(job.agent, endpoint) as distil:
            yield partial(_compile, endpoint, distil)

    def status(self, job: Job, counters: dict[str, int]) -> str:
        done = counters[COMPILED] + counters[BY_RULES_INSTEAD]
        parts = [f"{done:,} of {count(job.total, 'chat')} compiled."]
        for outcome, lead in (
            (BY_RULES_INSTEAD, "The rules stood in for the model."),
            (FAILED, ""),
        ):
            if counters[outcome] and (item := job.items.filter(outcome=outcome).last()):
                parts += [lead, item.reason]
        return " ".join(filter(None, parts))


def _compile(endpoint: Endpoint | None, distil: Distiller, lease: Lease) -> Commit:
    agent = lease.job.agent
    chat = agent.chats.select_related("person").filter(pk=lease.subject_id).first()
    if chat is None:
        return lambda: Result(COMPILED)
    chosen = Snapshot(agent)
    reader, size = LineReader.following(chosen), min(chosen[INPUT_BUDGET], CELL_CHARS)
    is_over = bool(lease.job.params.get("now")) or backlog.is_idle(chat, chosen)
    # What arrives from here on is left for the next time.
    waiting = backlog.waiting().filter(chat=chat)
    waiting = waiting.filter(pk__lte=waiting.aggregate(last=Max("pk"))["last"] or 0)
    tokens, fault, was_work = 0, "", False
    while options.PLUGIN_ENABLED.get(agent):
        lease.check()
        if active_endpoint(Snapshot(agent)) != endpoint:
            raise SetUpAgain
        waiting.filter(Q(is_current=False) | ~Q(withheld="")).update(uncompiled_from=None)
        run, has_more = backlog.next_run(waiting, chat.person.name, reader, size)
        if not run or not (has_more or is_over):
            break
        model = endpoint.model if endpoint else ""
        result = extraction.extract(chat, run, model, distil, lease.revoked)
        with lease.transaction():
            if extraction.store(result, lease.job):
                was_work |= result.unusable != Unusable.HOUSEKEEPING
        tokens, fault = tokens + result.tokens, result.fault or fault
        if (
            has_more
            and (budget := usage.DAILY_BUDGET.get())
            and usage.used_today() + tokens >= budget
        ):
            raise SetUpAgain  # Which records what was spent, and then waits.
    outcome = Result(BY_RULES_INSTEAD if fault else COMPILED, fault, tokens)
    return partial(_finish, chat, outcome, is_task=was_work and is_over)


def _finish(chat: Chat, outcome: Result, *, is_task: bool) -> Result:
    if is_task and Chat.objects.filter(pk=chat.pk).exists():
        chat.agent.tasks.create(chat=chat)
        profile.refresh(chat.person)
    return outcome
