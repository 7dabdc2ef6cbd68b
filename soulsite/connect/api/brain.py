"""Routes for the soul, the brain and learnings. A token can propose, and never approve."""

from django.shortcuts import get_object_or_404
from ninja import Query, Router

from brain.commits import log
from brain.models import Proposal
from brain.soul.sources import active_soul
from brain.soul.targets import Target
from memory import learnings
from soulsite.connect.api import responses, schemas
from soulsite.connect.api.auth import ApiRequest, caller_of
from soulsite.connect.api.responses import Json
from soulsite.connect.tools import brain, memory
from soulsite.core.text.encoding import storable

router = Router(tags=["Soul and brain"])


@router.get("/agents/{agent}/soul", response=responses.Soul)
def read_soul(request: ApiRequest, agent: str) -> Json:
    """The active soul."""
    soul = active_soul(caller_of(request, agent).agent)
    return {"text": soul.text, "source": soul.source, "revision": soul.revision.pk}


@router.post("/agents/{agent}/proposals", response=responses.Proposal)
def propose(request: ApiRequest, agent: str, body: schemas.NewProposal) -> Json:
    """Propose a change for review: the whole text as `content`, or a passage as `old` and `new`."""
    caller = caller_of(request, agent, writes=True)
    target = Target(caller.agent, "" if body.file == "soul" else body.file)
    text = brain.changed_text(target, body.content, body.old, body.new)
    return brain.propose(caller, target, text, body.reason, Proposal.Origin.API)


@router.get("/agents/{agent}/proposals/{int:proposal_id}", response=responses.Proposal)
def read_proposal(request: ApiRequest, agent: str, proposal_id: int) -> Json:
    """Whether a proposal has been decided."""
    proposal = get_object_or_404(caller_of(request, agent).agent.proposals, pk=proposal_id)
    return {"id": proposal.pk, "state": proposal.state}


@router.get("/agents/{agent}/brain", response=responses.Brain)
def read_brain(request: ApiRequest, agent: str) -> Json:
    """The frontal lobe and the emotion."""
    head = log.head(caller_of(request, agent).agent)
    state = log.state_after(head)
    return {
        "frontal_lobe": storable(state.frontal_lobe),
        "emotion": state.emotion,
        "head": head and head.hash,
    }


@router.put("/agents/{agent}/brain/frontal-lobe", response=responses.Brain)
def set_frontal_lobe(request: ApiRequest, agent: str, body: schemas.FrontalLobe) -> Json:
    """Replace the working notes, as a new commit."""
    caller = caller_of(request, agent, writes=True)
    caller.must_cover_everyone()
    log.set_frontal_lobe(caller.agent, body.content, by=caller.name)
    return read_brain(request, agent)


@router.put("/agents/{agent}/brain/emotion", response=responses.Brain)
def set_emotion(request: ApiRequest, agent: str, body: schemas.Emotion) -> Json:
    """Change the emotion, as a new commit."""
    caller = caller_of(request, agent, writes=True)
    caller.must_cover_everyone()
    log.set_emotion(caller.agent, body.emotion, body.reason, by=caller.name)
    return read_brain(request, agent)


@router.get("/agents/{agent}/brain/commits", response=responses.Page[responses.Commit])
def list_commits(request: ApiRequest, agent: str, paging: Query[schemas.Paging]) -> Json:
    """The brain's commits, newest first, as they stand in commit.json."""
    caller = caller_of(request, agent)
    caller.must_cover_everyone()
    return responses.page(log.commits(caller.agent), paging, lambda commit: commit.entry)


@router.get("/agents/{agent}/learnings", response=responses.Page[responses.Learning])
def list_learnings(request: ApiRequest, agent: str, paging: Query[schemas.Paging]) -> Json:
    """The learnings, the most confident first."""
    caller = caller_of(request, agent)
    caller.must_cover_everyone()
    return responses.page(
        learnings.rated(caller.agent, with_imports=True),
        paging,
        lambda one: {
            "id": one.learning.pk,
            "kind": one.learning.kind,
            "text": one.learning.text,
            "confidence": one.confidence,
        },
    )


@router.post("/agents/{agent}/learnings", response=responses.Id)
def report_learning(request: ApiRequest, agent: str, body: schemas.NewLearning) -> Json:
    """Report a learning. Reporting it from another chat raises its confidence."""
    return memory.report_learning(caller_of(request, agent, writes=True), **body.model_dump())


@router.post("/agents/{agent}/tasks", response=responses.Tasks)
def report_task(request: ApiRequest, agent: str) -> Json:
    """Report a finished task. Evolution is checked every 50."""
    return memory.report_task(caller_of(request, agent, writes=True))
