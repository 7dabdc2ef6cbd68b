from typing import Any

from memory.beliefs import reconciling
from memory.recall import embedding
from memory.redistil.job import press
from soulsite.core.agents import get_agent
from soulsite.core.commands import AgentCommand
from soulsite.core.errors import Refusal
from soulsite.jobs.control import describe
from soulsite.jobs.foreground import run_here
from soulsite.jobs.models import Job


class Command(AgentCommand):
    help = "Rewrite unstamped memories, and wait for the pass to end. Ctrl-C pauses it."

    def handle(self, *args: Any, **options: Any) -> None:
        agent = get_agent(options["agent"])
        job = run_here(lambda: press(agent, by="command line"), self.progress)
        if job.state == Job.State.DONE and reconciling.backlog(agent).exists():
            if embedding.is_behind(agent):
                run_here(lambda: embedding.start(agent), self.progress)
            run_here(lambda: reconciling.start(agent), self.progress)
        result = describe(job)
        counters = (f"  {name}: {value:,}" for name, value in result["counters"].items())
        self.report(options, result, "\n".join([result["status"], *counters]))
        if job.state == Job.State.PAUSED:
            raise Refusal(f"{job.notice} The pass is paused; run this again to go on.".strip())
        if job.state != Job.State.DONE:
            raise Refusal(job.notice or "The pass was cancelled.")
