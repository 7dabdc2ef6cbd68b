from memory import counter
from memory.recall.embedding import Embedding, unindexed
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.formatting import count
from soulsite.jobs import control
from soulsite.jobs.models import Job
from soulsite.llm.embeddings import active_embedder


def shortfall(agent: Agent) -> str:
    """Why recall is not going by meaning just now, wholly or in part. "" if it is."""
    if not active_embedder(Snapshot(agent)):
        return "Embeddings are off, so recall goes by words alone."
    job = control.latest(Embedding, agent)
    if (
        fault := (job and job.state == Job.State.FAILED and job.notice)
        or counter.state(agent.pk).fault
    ):
        return f"Recall goes by words alone for now. {fault}"
    if waiting := unindexed(agent):
        return f"{count(waiting, 'text is', 'texts are')} not indexed yet, and found only by words."
    return ""
