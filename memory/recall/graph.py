"""The job that gives a large agent an HNSW index of its own.

In one graph for all agents, most of each search would be spent on the others' rows.
"""

from datetime import timedelta

from django.utils import timezone

from memory.recall.database_vectors import TABLE, of_agent, run
from soulsite.core.models import Agent
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job

# Below this, comparing all of an agent's vectors is as quick as an index, and exact.
FROM_ROWS = 20_000
MAX_DIMENSIONS = 4000
RETRY_AFTER = timedelta(hours=1)


def _name(agent_id: int, model: str) -> str:
    return f"{TABLE}_{agent_id}_{model}"


def start_if_needed(agent: Agent, model: str) -> None:
    is_valid = "SELECT 1 FROM pg_index WHERE indexrelid = to_regclass(%s) AND indisvalid"
    if run(is_valid, [_name(agent.pk, model)]):
        return
    rows = f"SELECT vector_dims(embedding) FROM {TABLE} WHERE {of_agent(agent.pk, model)}"
    last = run(f"{rows} OFFSET %s LIMIT 1", [FROM_ROWS])
    tried = agent.jobs.filter(kind=Graph.name, created_at__gt=timezone.now() - RETRY_AFTER)
    if last and last[0][0] <= MAX_DIMENSIONS and not tried.exists():
        control.start_routine(Graph, agent, [0], params={"key": model, "size": last[0][0]})


@register
class Graph(OnePiece):
    name = "graph"
    title = "Building the HNSW index"
    is_routine = True

    def work(self, lease: Lease) -> Commit:
        agent_id, model, size = (
            lease.job.agent_id,
            lease.job.params["key"],
            int(lease.job.params["size"]),
        )
        name, graph = _name(agent_id, model), f"hnsw ((embedding::halfvec({size})) halfvec_ip_ops)"
        # What an interrupted build, or an earlier embedding model, has left.
        for (old,) in run(
            "SELECT indexname::text FROM pg_indexes WHERE starts_with(indexname, %s)",
            [_name(agent_id, "")],
        ):
            run(f"DROP INDEX CONCURRENTLY IF EXISTS {old}")
        run("SET maintenance_work_mem = '512MB'")
        try:
            rows = of_agent(agent_id, model)
            run(f"CREATE INDEX CONCURRENTLY {name} ON {TABLE} USING {graph} WHERE {rows}")
        finally:
            run("RESET maintenance_work_mem")
        return lambda: Result("built")

    def status(self, job: Job, counters: dict[str, int]) -> str:
        return "Built." if job.state == Job.State.DONE else "Until it is built, recall is slower."
