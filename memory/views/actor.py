from memory.beliefs.state import Actor
from soulsite.core.http import AgentRequest, account


def owner(request: AgentRequest) -> Actor:
    return Actor(account(request))
