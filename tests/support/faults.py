"""A re-distilling pass, and a client that keeps sending messages, while things die."""

import random
import resource
import signal
import time
from collections import Counter
from contextlib import suppress
from threading import Event, Thread

import httpx2

from tests.support import model_server as script
from tests.support.exports import many_chats, write_json
from tests.support.site import free_port, wait_for

REWRITES = (
    "SELECT count(r.id), m.distilled_at IS NOT NULL FROM memory_memory m "
    "LEFT JOIN memory_revision r ON r.memory_id = m.id AND r.action = 'distil' "
    "WHERE m.tier = 'cell' GROUP BY m.id, m.distilled_at"
)


class Trial:
    def __init__(self, site, model, cells, seed, *, redis=None, postgres=None, workers=0):
        self.site, self.cells, self.redis, self.postgres = site, cells, redis, postgres
        self.chooser, self.port = random.Random(seed), free_port()
        self.acknowledged, self.answers, self.suffered = [], Counter(), Counter()
        self._is_over = Event()
        model.script = self._unreliably
        site.use_model(model)
        site.env |= {
            "SOUL_JOB_LEASE_SECONDS": "3",
            "SOUL_REDISTIL_TIMEOUT_SEC": "2",
            "SOUL_REDISTIL_CONCURRENCY": "8",
            "SOUL_COMPILE_IDLE_SECONDS": "86400",
            "PLUGIN_ENABLED__soul_plugin": "off",  # So that the only cells are those of the pass.
        } | ({"REDIS_URL": redis.url} if redis else {})
        site.json("import", write_json(site.folder / "export.json", many_chats(cells)))
        headers = {"Authorization": f"Bearer {site.json('token', 'faults')}"}
        site.start(port=self.port)
        for _ in range(workers):
            site.add_worker()
        self.api = httpx2.Client(
            base_url=f"{site.url}/api/v1/", headers=headers, trust_env=False, timeout=60
        )

    def _unreliably(self, request):
        time.sleep(0.3)
        faults = {
            "429": script.error(429, headers={"Retry-After": "1"}),
            "500": script.error(500),
            "hang": script.HANG,
        }
        (name,) = self.chooser.choices([*faults, ""], [1, 4, 1, 94])
        self.suffered.update([name] if name else [])
        return faults.get(name) or script.paraphrase(request)

    def kill_worker(self):
        worker = self.site.workers.pop(self.chooser.randrange(len(self.site.workers)))
        worker.kill()
        worker.wait()
        self.site.add_worker()

    def kill_server(self):
        self.site.stop(signal.SIGKILL)
        self.site.start(port=self.port)

    def restart_redis(self):
        self.redis.process.kill()
        self.redis.process.wait()
        time.sleep(2)
        self.redis.start()

    def restart_postgres(self):
        self.postgres.stop()
        time.sleep(2)
        self.postgres.start()

    def refuse_writes(self):
        """As a full disk would, for a machine on which no small one can be mounted."""
        pid, refused = self.site.process.pid, self.answers[503]
        usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, usual[1]))
        wait_for(lambda: self.answers[503] > refused + 20)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)

    def fill_disk(self):
        """Only for a site whose folder is on a small file system of its own."""
        filler, refused = self.site.folder / "filler", self.answers[503]
        with suppress(OSError), filler.open("wb", buffering=0) as out:
            while True:
                out.write(bytes(64 * 1024))
        wait_for(lambda: self.answers[503] > refused + 20, seconds=300)
        filler.unlink()

    def run(self, faults):
        """Spreads the faults over the pass, checks the outcome, and returns the counters."""
        job = self.api.post("agents/default/redistil").raise_for_status().json()["id"]
        (sender := Thread(target=self._send_messages)).start()
        try:
            for number, fault in enumerate(faults, 1):
                due = self.cells * number // (len(faults) + 2)
                state = wait_for(
                    lambda due=due: self._once(job, lambda j: j["counters"]["inspected"] >= due),
                    600,
                )
                assert state["state"] == "running", (
                    "The pass was over before every fault had struck."
                )
                getattr(self, fault)()
                self.suffered[fault] += 1
            ended = wait_for(lambda: self._once(job, lambda j: j["state"] != "running"), 600)
        finally:
            self._is_over.set()
            sender.join()
        self._check(job, ended)
        return ended["counters"]

    def _once(self, job, holds):
        time.sleep(0.2)
        with suppress(httpx2.HTTPError):
            state = self.api.get(f"jobs/{job}").raise_for_status().json()
            return state if holds(state) else None

    def _send_messages(self):
        number = 0
        while not self._is_over.wait(0.1):
            number += 1
            message = {"id": f"sent-{number}", "role": "user", "text": f"Message {number}"}
            with suppress(httpx2.TransportError):
                status = self.api.post(
                    "agents/default/messages", json={"messages": [message]}
                ).status_code
                self.answers[status] += 1
                self.acknowledged += [message["id"]] * (status == 200)

    def _check(self, job, ended):
        site, counters = self.site, ended["counters"]
        assert ended["state"] == "done"
        assert counters["total"] == counters["inspected"] == self.cells
        items = dict(
            site.query(
                f"SELECT outcome, count(*) FROM jobs_jobitem WHERE job_id = {job} GROUP BY 1"
            )
        )
        assert {name: counters[name] for name in items} == items
        # Each cell was rewritten once and stamped, or else is as it was.
        rewritten, left = counters["rewritten"], self.cells - counters["rewritten"]
        assert Counter(site.query(REWRITES)) == Counter({(1, True): rewritten, (0, False): left})
        assert counters["unstamped"] == left <= self.suffered["hang"] + self.suffered["500"] // 3
        stored = {source for (source,) in site.query("SELECT source_id FROM memory_message")}
        assert self.acknowledged
        assert stored.issuperset(self.acknowledged)
        assert set(self.answers) <= {200, 503}
        logs = "".join(path.read_text() for path in site.folder.glob("*.log"))
        assert "lessons in" not in logs
