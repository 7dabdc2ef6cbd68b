"""Distils the first few cells of a press, and saves nothing."""

from threading import Event

from memory.extract.attempt import Attempt, distiller
from memory.lines import LineReader
from memory.models import Memory
from memory.options import active_endpoint
from memory.redistil.plan import Plan
from soulsite.core.errors import Refusal
from soulsite.core.options import Snapshot
from soulsite.jobs import usage
from soulsite.jobs.kinds import Pause, Wait

PREVIEW_CELLS = 5


def cells_to_preview(plan: Plan) -> list[Memory]:
    return list(plan.to_send[:PREVIEW_CELLS])


def preview(cell: Memory, abandon: Event) -> Attempt:
    endpoint = active_endpoint(Snapshot(cell.agent))
    with (
        usage.counted(cell.agent_id, usage.PREVIEW),
        distiller(cell.agent, endpoint) as attempt,
    ):
        try:
            return attempt(LineReader.for_agent(cell.agent).of_cell(cell), abandon)
        except (Wait, Pause) as cause:
            raise Refusal(str(cause)) from None
