from memory.options import LLM_ENABLED
from soulsite.core.options import Snapshot
from soulsite.llm.endpoint import Endpoint, distilling_endpoint


def active_endpoint(chosen: Snapshot) -> Endpoint | None:
    """The model that distils for an agent. None means the built-in engine."""
    return distilling_endpoint(chosen) if chosen[LLM_ENABLED] else None
