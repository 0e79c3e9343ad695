#!/usr/bin/env python3
"""Usage: simulation_laws.py LAW FIRST LAST. Holds `firn simulate` to a law on the random cases of these seeds, in the
working directory. `delay`: a rank that is late by d delays the end by at most d. `exposed`: exposed communication is at
most the time that a rank does not compute. `long-flows`: long flows are within 1% of every transfer, or know that they may not be."""

import glob
import json
import os
import random
import shutil
import subprocess
import sys

# Those whose transfers, in one step, do not get in each other's way; and NCCL's.
ORDERLY = {
    "AllReduce": ["ring", "tree", "halving-doubling", "direct", "auto"], "Reduce": ["ring", "tree", "auto"],
    "AllGather": ["ring", "doubling", "direct", "auto"], "Gather": ["direct"], "Scatter": ["direct"],
    "Broadcast": ["interleaved", "sequential", "auto"], "AllToAll": ["interleaved", "sequential", "ring"],
    "ReduceScatter": ["ring", "halving", "auto"], "Barrier": ["ring", "tree"],
}


class Traces:
    def __init__(self, ranks):
        self.ranks = [[] for _ in range(ranks)]

    def add(self, rank, kind, after, **attributes):
        own = self.ranks[rank]
        own.append({"id": len(own), "node_type": kind, "data_deps": [node for node in after if node is not None], **attributes})
        return len(own) - 1

    def compute(self, rank, micros, *after):
        return self.add(rank, "comp_node", after, runtime=micros)

    def collective(self, rank, kind, size, *after, group="0"):
        return self.add(rank, "coll_comm_node", after, comm_type=kind, comm_size=size, pg_name=group)

    def write(self):
        for path in glob.glob("law.*.json"):
            os.remove(path)
        for rank, nodes in enumerate(self.ranks):
            with open(f"law.{rank}.json", "w") as trace:
                json.dump({"nodes": nodes}, trace)


def simulate(settings, *options):
    shutil.rmtree("law-run", ignore_errors=True)
    given = [f"--set={key}={value}" for key, value in settings.items()]
    return json.loads(subprocess.check_output(["firn", "simulate", "law", "-o", "law-run", "--json", "--no-records", *given, *options]))


def ring_of_sends(traces, rank, size, last):
    """As ASTRA-sim spells a ring out: a send waits for the receive before it, and for no send."""
    ranks = len(traces.ranks)
    for _ in range(2 * ranks - 2):
        traces.add(rank, "comm_send_node", [last], comm_dst=(rank + 1) % ranks, comm_size=size // ranks)
        last = traces.add(rank, "comm_recv_node", [last], comm_src=(rank - 1) % ranks, comm_size=size // ranks)


def delay(rng):
    ranks, size, kind = rng.choice([2, 4, 8, 16, 32]), rng.choice([0, 4096, 10**6, 2**25]), rng.choice([*ORDERLY, "sends"])
    settings = {"Topology": rng.choice(["switch", "full"]), "Latency": rng.choice(["0", "1us"]), "CommCollectiveSynchronization": rng.random() < 0.3}
    if kind != "sends":
        settings[f"{kind}Algorithm"] = rng.choice(ORDERLY[kind])
        if settings[f"{kind}Algorithm"] in ("auto", "ring"):
            settings["GpusPerNode"] = rng.choice([0, 2, 4, 8])
    late, by, ends = rng.randrange(ranks), rng.choice([1, 10, 100, 1000, 10000]), []
    for micros in 0, by:
        traces = Traces(ranks)
        for rank in range(ranks):
            start = traces.compute(rank, micros * (rank == late))
            ring_of_sends(traces, rank, size, start) if kind == "sends" else traces.collective(rank, kind, size, start)
        traces.write()
        ends.append(simulate(settings)["last_node_seconds"] * 1e6)
    assert by <= ends[1] + 0.002 and ends[1] <= ends[0] + by + 0.002, (kind, ranks, size, settings, late, by, ends)


def train(rng, ranks, kinds, size, groups):
    """Collectives behind, or beside, computations of uneven length."""
    traces, layers = Traces(ranks), [(rng.choice(kinds), rng.random() < 0.5, rng.choice(groups)) for _ in range(rng.randint(1, 4))]
    work, jitter, late = rng.choice([0, 20, 500]), rng.choice([0, 0, 0.3]), rng.choice([None, rng.randrange(ranks)])
    lingers = rng.randrange(ranks)
    for rank in range(ranks):
        last, sent = traces.compute(rank, 2000 * (rank == late)), None
        for kind, blocks, group_of in layers:
            last = traces.compute(rank, round(work * (1 + jitter * rng.uniform(-1, 1))), last, sent if blocks else None)
            sent = traces.collective(rank, kind, size // ranks if kind == "AllGather" else size, last, group=group_of(rank))
        traces.compute(rank, work + 300 * (rank == lingers), sent, last)
    traces.write()


def network(rng, ranks):
    settings = {"Topology": rng.choice(["switch", "ring", "torus", "fat-tree", "fat-tree"]), "ServersPerRack": 8, "Oversubscription": rng.choice([1, 4]),
                "NicType": rng.choice(["roce", "uet"]), "Latency": rng.choice(["0", "100ns", "1us"]), "HeaderBytes": rng.choice([0, 64]),
                "CommCollectiveSynchronization": rng.random() < 0.5, "GpusPerNode": rng.choice([0, 0, 8])}
    if rng.random() < 0.3:
        settings["SlowLinks"] = f"server-{rng.randrange(ranks)}={rng.choice([1.5, 4])}"
    return settings


def exposed(rng):
    ranks = rng.choice([4, 8, 24])
    train(rng, ranks, list(ORDERLY), rng.choice([4096, 2**20, 2**25]), [lambda rank: "0"])
    result = simulate(network(rng, ranks))
    path, end = result["critical_path"], result["last_node_seconds"]
    assert abs(path["compute_seconds"]["value"] + path["communication_seconds"]["value"] - end) < 2e-9, path
    for rank in result["by_rank"]:
        assert 0 <= path["communication_seconds"]["value"] <= end - rank["compute_seconds"] + 2e-9, (path, end, rank)


def long_flows(rng):
    kinds = rng.choice([["AllReduce"], ["AllReduce", "AllGather", "ReduceScatter"], ["AllToAll"]])
    ranks = rng.choice([64, 80]) if kinds == ["AllToAll"] else rng.choice([16, 48, 100])
    settings = network(rng, ranks) | {f"{kind}Algorithm": "ring" for kind in kinds if kind != "AllToAll"}
    if kinds == ["AllToAll"]:
        settings["Topology"] = rng.choice(["switch", "fat-tree"])
    with open("law-groups.json", "w") as groups:
        json.dump({"even": list(range(0, ranks, 2)), "odd": list(range(1, ranks, 2))}, groups)
    train(rng, ranks, kinds, rng.choice([2**20, 2**24, 2**28]), [lambda rank: "0"] * 3 + [lambda rank: ("even", "odd")[rank % 2]])
    results = {wish: simulate(settings | {"LongFlows": wish}, "--comm-group-configuration=law-groups.json") for wish in ("always", "never")}
    fast, exact = results["always"], results["never"]
    error, is_unsure = fast["last_node_seconds"] / exact["last_node_seconds"] - 1, "long-flows-approximate" in str(fast["degradations"])
    print(json.dumps({"error": error, "unsure": is_unsure}), flush=True)
    assert (fast["transfers"], fast["sent_bytes"]) == (exact["transfers"], exact["sent_bytes"]) and not fast["messages"], settings
    assert abs(error) <= 0.01 or is_unsure, (error, kinds, ranks, settings)


for seed in range(int(sys.argv[2]), int(sys.argv[3]) + 1):
    try:
        {"delay": delay, "exposed": exposed, "long-flows": long_flows}[sys.argv[1]](random.Random(seed))
    except AssertionError as failure:
        sys.exit(f"seed {seed}: {failure}")
