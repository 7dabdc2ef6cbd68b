"""Fits the ranking's weights to LoCoMo and BEAM, and tests each conversation left out in turn.

Run with: python -m tests.benchmarks.tuning --locomo FILE.json... --beam FILE.json...
`--keep FOLDER` keeps the stores, which saves embedding them again.
"""

import argparse
import json
import os
import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import django
import numpy as np

from tests.benchmarks import beam, locomo
from tests.benchmarks.common import api_client, wait_until_indexed
from tests.support.site import Site

# BEAM has a tenth as many questions.
SHARES = {"turns": 1, "facts": 0.6, "both": 0.3, "beam": 4}
TOP = 10


@dataclass
class Case:
    stored_as: str
    fold: int
    kind: str
    evidence: set
    index: object
    found: object
    sources: list

    def values(self, names):
        return np.stack([self.found.values[name] for name in names], axis=1).astype(float)


def stores(options):
    for fold, path in enumerate(options.locomo):
        talk = json.loads(path.read_text())
        asked = [
            (qa["question"], evidence, f"category {qa['category']}")
            for qa in talk["qa"]
            if qa["category"] != 5
            and (evidence := set(re.findall(locomo.TURN_ID, str(qa["evidence"]))))
        ]
        for bodies in (locomo.turns, locomo.facts, locomo.both):
            yield bodies.__name__, fold, bodies(talk), asked
    for fold, path in enumerate(options.beam):
        talk = json.loads(path.read_text())
        yield "beam", fold, beam.turns(talk), beam.questions(talk)


def fill(site, options):
    site.start()
    client = api_client(site)
    for stored_as, fold, bodies, _ in stores(options):
        if client.post("agents", json={"name": (name := f"{stored_as}-{fold}")}).json()["created"]:
            for route, body in bodies:
                client.post(f"agents/{name}/{route}", json=body).raise_for_status()
        wait_until_indexed(client, name)
    site.stop()


def cases(options):
    from django.utils import timezone

    from memory.recall import cache, query, rows, signals
    from soulsite.core.models import Agent
    from soulsite.core.options import Snapshot
    from soulsite.llm.embeddings import active_embedder

    embedder, today = active_embedder(Snapshot()), timezone.localdate()
    for stored_as, fold, _, asked in stores(options):
        agent = Agent.objects.get(name=f"{stored_as}-{fold}")
        with cache.current(agent, Snapshot(agent)) as index:
            stored, eligible = rows.load(index.keys), np.ones(len(index), bool)
        for question, evidence, kind in asked:
            read = query.read(index, question, today)
            vector = embedder.embed([read.topic], 0, are_queries=True)[0]
            found = signals.measure(index, eligible, signals.Asking(read, vector, 0.58, 0, 0), TOP)
            sources = [set(stored[index.keys[row]].sources) for row in found.rows]
            yield Case(stored_as, fold, kind, evidence, index, found, sources)


def fit(chosen, names):
    """Newton's method, on the odds that each row of evidence is among the first ten."""
    prepared = [
        (case.values(names), wanted, SHARES[case.stored_as] / len(case.evidence))
        for case in chosen
        if (wanted := np.array([bool(case.evidence & one) for one in case.sources])).any()
    ]
    weights = np.zeros(len(names))
    for _ in range(14):
        slope, curve = 2 * weights, 2 * np.eye(len(names))
        for values, wanted, share in prepared:
            odds = np.exp((scores := values @ weights) - scores.max())
            others, total = values[~wanted], odds[~wanted].sum()
            usual = odds[~wanted] @ others / total
            spread = ((others - usual).T * odds[~wanted]) @ (others - usual) / total
            missed, gaps = total / (total + TOP * odds[wanted]), usual - values[wanted]
            slope += share * missed @ gaps
            curve += share * (missed.sum() * spread + (gaps.T * missed * (1 - missed)) @ gaps)
        step = np.linalg.solve(curve, slope)
        weights -= step / max(1, 2 * np.abs(step).max())  # A long step overshoots.
    return weights


def report(every, names):
    from memory.recall import ranking

    shares = defaultdict(list)
    for fold in sorted({case.fold for case in every}):
        weights = fit([case for case in every if case.fold != fold], names)
        for case in (case for case in every if case.fold == fold):
            best, _ = ranking.varied(case.index, case.found, case.values(names) @ weights, TOP)
            found = {source for place in best for source in case.sources[place]}
            for kind in ("all", case.kind):
                shares[case.stored_as, kind].append(len(case.evidence & found) / len(case.evidence))
    for (stored_as, kind), some in sorted(shares.items()):
        print(f"{stored_as}, {kind}: {mean(some):.3f} over {len(some)} questions")
    print("Fitted to all:", dict(zip(names, fit(every, names).round(2).tolist(), strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", nargs="+", type=Path, required=True)
    parser.add_argument("--beam", nargs="+", type=Path, required=True)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        del (site := Site(options.keep or scratch, "")).env["SOUL_EMBEDDING_MODEL"]
        site.env["PLUGIN_ENABLED__soul_plugin"] = "false"  # Nothing is compiled meanwhile.
        fill(site, options)
        os.environ.update(site.env, DJANGO_SETTINGS_MODULE="soulsite.settings")
        django.setup()
        every = list(cases(options))
        report(every, [*every[0].found.values])


if __name__ == "__main__":
    main()
