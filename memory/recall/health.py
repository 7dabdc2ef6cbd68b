from django.db.models.functions import Left

from memory import counter
from memory.models import Message
from memory.recall.embedding import Embedding, unindexed
from memory.text.words import is_english
from soulsite.core.models import Agent
from soulsite.core.options import Origin, Snapshot
from soulsite.core.text.formatting import count
from soulsite.jobs import control
from soulsite.jobs.models import Job
from soulsite.llm.embeddings import EMBEDDING_MODEL, EMBEDDING_URL, active_embedder

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SAMPLE, MIN_TEXTS = 50, 6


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


def wants_other_languages(agent: Agent) -> bool:
    """Is most of what people say not English, while the model knows little else?"""
    chosen = Snapshot(agent)
    if chosen.resolve(EMBEDDING_MODEL)[1] != Origin.DEFAULT or chosen[EMBEDDING_URL]:
        return False
    said = agent.messages.filter(role=Message.Role.USER)
    texts = [
        text
        for rows in (said, agent.memories.all())
        for text in rows.order_by("-change").values_list(Left("text", 500), flat=True)[:SAMPLE]
    ]
    return len(texts) >= MIN_TEXTS and sum(map(is_english, texts)) < len(texts) / 2
