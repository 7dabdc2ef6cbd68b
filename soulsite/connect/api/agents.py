"""Routes for agents, their status and their jobs."""

from django.shortcuts import get_object_or_404
from ninja import Query, Router

from brain.status import agent_status
from memory.redistil.job import press
from soulsite.connect.api import responses, schemas
from soulsite.connect.api.auth import ApiRequest, caller_of
from soulsite.connect.api.responses import Json
from soulsite.connect.callers import Denied
from soulsite.core.agents import create_agent
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.jobs.control import describe
from soulsite.jobs.models import Job

router = Router(tags=["Agents and jobs"])


@router.get("/agents", response=responses.Page[responses.Agent])
def list_agents(request: ApiRequest, paging: Query[schemas.Paging]) -> Json:
    """The agents that this token reaches."""
    only = request.auth.agent_id
    agents = Agent.objects.filter(pk=only) if only else Agent.objects.all()
    return responses.page(agents, paging, lambda agent: {"name": agent.name})


@router.post("/agents", response=responses.NewAgent)
def add_agent(request: ApiRequest, body: schemas.NewAgent) -> Json:
    """Create an agent, unless it exists."""
    if request.auth.agent_id or request.auth.person or request.auth.read_only:
        raise Denied(403, "A narrowed token cannot create agents.")
    existing = Agent.objects.filter(
        name__iexact=storable(body.name[:100].replace("\0", " "))
    ).first()
    return {"name": (existing or create_agent(body.name)).name, "created": not existing}


@router.get("/agents/{agent}/status", response=responses.Status)
def status(request: ApiRequest, agent: str) -> Json:
    """The active soul, and counts of what is stored and what is still to do."""
    caller = caller_of(request, agent)
    caller.must_cover_everyone()
    found = agent_status(caller.agent)
    del found["home"]  # Where files are kept is the owner's business.
    return found


@router.post("/agents/{agent}/redistil", response=responses.Job)
def redistil(request: ApiRequest, agent: str) -> Json:
    """Press Re-distil memories. A second press joins the running pass."""
    caller = caller_of(request, agent, writes=True)
    caller.must_cover_everyone()
    return describe(press(caller.agent, by=caller.name))


@router.get("/jobs/{int:job_id}", response=responses.Job)
def read_job(request: ApiRequest, job_id: int) -> Json:
    """A job's state and counters."""
    job = get_object_or_404(Job.objects.select_related("agent"), pk=job_id)
    caller_of(request, job.agent.name).must_cover_everyone()
    return describe(job)
