"""Drives the scheduled work by hand, through the same tasks and lanes as a worker."""

from brain import tasks as brain_tasks
from memory import tasks
from soulsite.jobs.lanes import lanes_wanted, run_lane
from soulsite.jobs.models import Job, Tick


def work():
    """Until every job is finished or waiting."""
    while jobs := [job for job in Job.objects.filter(state__in=Job.LIVE) if lanes_wanted(job)]:
        for job in jobs:
            run_lane(job.pk)


def tick():
    Tick.objects.all().delete()
    tasks.run_the_pipeline()
    work()
    tasks.index_what_is_new()
    work()
    tasks.reconcile_what_is_new()
    work()
    brain_tasks.check_evolution()
    work()


class Talk:
    """Conversations through the API, under a clock that the test moves."""

    def __init__(self, api, clock):
        self.api, self.clock = api, clock

    def say(self, *texts, chat="kitchen", name="Tamsin", person="me", **extra):
        """The person and the assistant take turns."""
        messages = [
            {"role": "assistant", "text": text}
            if n % 2
            else {"role": "user", "name": name, "text": text}
            for n, text in enumerate(texts)
        ]
        self.api("messages", {"chat": chat, "person": person, "messages": messages, **extra})

    def settle(self, *texts, **where):
        """Say them, and let the chat go quiet and be compiled."""
        self.say(*texts, **where)
        self.wait(301)

    def ask(self, question, reply, **where):
        """As an agent does: get the prompt, and then record the exchange."""
        self.prompt(question, **where)
        self.settle(question, reply, **where)

    def wait(self, seconds=0, days=0):
        self.clock.shift(seconds + days * 86_400)
        tick()

    def prompt(self, message, **where):
        return self.api("prompt", {"message": message, **where})["prompt"]

    def recalled(self, query, **where):
        return " ".join(
            found["text"] for found in self.api("recall", {"query": query, **where})["results"]
        )
