"""The two routes that hooks and plugins call."""

from ninja import Router

from brain import prompt
from soulsite.connect import contacts, hooks
from soulsite.connect.api import responses, schemas
from soulsite.connect.api.auth import ApiRequest
from soulsite.connect.api.responses import Json
from soulsite.connect.callers import Caller
from soulsite.connect.models import Contact

router = Router(tags=["Hooks"])


def _caller(request: ApiRequest, agent: str) -> Caller:
    return Caller.holding(request.auth, agent).speaking_for(request.GET, request.headers)


@router.post("/agents/{agent}/turns/before", response=responses.Additions)
def before_turn(request: ApiRequest, agent: str, body: schemas.BeforeTurn) -> Json:
    """The soul and the memory for a turn. With an `id`, the person's message is stored too."""
    (caller := _caller(request, agent)).note_contact(Contact.Channel.HOOK)
    stable = hooks.soul(caller, body.instructions) if body.soul else []
    turn = hooks.HookedTurn(**body.model_dump(exclude={"soul", "instructions"}))
    return {"soul": prompt.as_text(stable), "memory": hooks.before(caller, turn, stable)}


@router.post("/agents/{agent}/turns/after", response=responses.StoredTurns)
def after_turns(request: ApiRequest, agent: str, body: schemas.AfterTurns) -> Json:
    """Store turns, or the halves of them that are missing. With none, it checks the token."""
    (caller := _caller(request, agent)).must_write()
    if body.turns:
        caller.note_contact(Contact.Channel.HOOK)
    else:
        contacts.note_set_up(caller.agent, caller.client, caller.name)
    turns = (hooks.HookedTurn(**turn.model_dump()) for turn in body.turns)
    return {"messages": sum(hooks.after(caller, turn) for turn in turns)}
