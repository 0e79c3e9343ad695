#!/usr/bin/env python3
"""`write SEED`: a random set of traces in the working directory, with settings for it.
`check RUN`: holds the run's records to those traces."""

import csv
import glob
import json
import random
import sys
from collections import Counter

ALGORITHMS = {
    "AllReduce": ["auto", "ring", "tree", "double-tree", "direct", "nccl-tree", "hierarchical"], "Reduce": ["auto", "ring", "tree"],
    "AllGather": ["auto", "ring", "direct", "nccl-ring"], "Gather": ["auto", "direct"], "Scatter": ["auto", "direct"],
    "Broadcast": ["auto", "interleaved", "sequential"], "AllToAll": ["auto", "interleaved", "sequential", "ring"],
    "ReduceScatter": ["auto", "ring", "direct"], "ReduceScatterBlock": ["auto", "ring"], "Barrier": ["auto", "ring", "tree", "double-tree"],
}


def write(seed):
    rng = random.Random(seed)
    ranks = range(rng.randint(5, 12))
    groups = {"0": list(ranks)} | {f"g{i}": rng.sample(ranks, rng.randint(1, len(ranks))) for i in range(3)}
    traces = [[] for _ in ranks]

    def add(rank, kind, **attributes):
        own = traces[rank]
        deps = rng.sample(range(len(own)), min(len(own), rng.randint(0, 2)))
        own.append({"id": len(own), "node_type": kind, "data_deps": deps, **attributes})

    for tag in range(150):
        one, other, size = rng.choice(ranks), rng.choice(ranks), rng.choice([0, 1, 4096, rng.randint(1, 10**6)])
        if tag % 8 == 0:
            group, kind = rng.choice(list(groups)), rng.choice(list(ALGORITHMS))
            root = rng.choice(groups[group])
            for rank in groups[group]:
                add(rank, "coll_comm_node", comm_type=kind, comm_size=size, pg_name=group, comm_root=root)
        elif tag % 2:
            add(one, "comp_node", runtime=rng.choice([0, 50, rng.randint(1, 300)]), is_cpu_op=rng.random() < 0.3)
        else:
            add(one, "comm_send_node", comm_dst=other, comm_size=size, comm_tag=tag)
            add(other, "comm_recv_node", comm_src=one, comm_size=size, comm_tag=tag)
    for rank in ranks:
        json.dump({"nodes": traces[rank]}, open(f"random.{rank}.json", "w"))
    json.dump(groups, open("groups.json", "w"))
    servers = rng.sample(range(16), len(ranks))
    with open("mapping", "w") as mapping:
        for rank in ranks:
            print(rank, servers[rank], f"7 {rank % 2}" if seed % 2 and rank < 4 else "", file=mapping)
        print("@\n7 800 100 10", file=mapping)
    settings = {f"{name}Algorithm": rng.choice(choices) for name, choices in ALGORITHMS.items()} | {
        "Topology": ["switch", "ring", "full", "torus", "fat-tree"][seed % 5], "NicType": rng.choice(["roce", "uet"]), "Servers": 16, "ServersPerRack": 4,
        "RacksPerPod": 2, "Tiers": 3, "Oversubscription": 3, "Bandwidth": "80Gb/s", "Latency": rng.choice([0, "1us"]),
        "HeaderBytes": rng.choice([0, 64]), "CommCollectiveSynchronization": rng.random() < 0.5,
        "ProcessGroupSerialization": rng.random() < 0.5, "NDStatsEnabled": True, "ScaleUpStatsEnabled": True,
        "NDStatsReportInterval": "20us", "BeaconReportInterval": "100us", "ProfilingEnabled": True, "ProfilingInterval": "50us",
    }
    open("settings.toml", "w").writelines(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())


def rows(run, record):
    return [row for path in glob.glob(f"{run}/records/*-{record}-*.csv") for row in csv.DictReader(open(path))]


def check_order(run, rank):
    nodes = json.load(open(f"{run}/records/post-annotated/random.{rank}.json"))["nodes"]
    given = json.load(open(f"random.{rank}.json"))["nodes"]
    for node, original in zip(nodes, given):
        assert int(node["e"]) - int(node["s"]) >= original.get("runtime", 0), node
        for dep in (nodes[i] for i in original["data_deps"]):
            # What waits for a send does not wait for its acknowledgment.
            assert int(node["s"]) >= int(dep["s" if dep["type"] == "COMM_SEND_NODE" else "e"]), (node, dep)
    return sum(int(a["int64Val"]) for node in nodes if node["type"] == "COMM_SEND_NODE" for a in node["attr"] if a["name"] == "comm_size")


def check(run):
    sent, received, ports, cdf = Counter(), Counter(), {}, Counter()
    for row in rows(run, "chakra-perf"):
        sent[row["sending_app_name"]] += int(row["flow_comm_size"])
        received[row["receiving_app_name"]] += int(row["flow_comm_size"])
    ranks = rows(run, "chakra-completion-stats")
    assert len(ranks) == len(glob.glob("random.*.json")) and sum(sent.values()) > 10**6
    for row in ranks:
        rank = row["chakra_app_logical_id"]
        assert int(row["chakra_full_payload_bytes_sent"]) == sent[f"ChakraApp-{rank}"] == check_order(run, rank)
        assert int(row["chakra_full_payload_bytes_received"]) == received[f"ChakraApp-{rank}"]
    for row in rows(run, "nd-stats"):
        assert max(float(row["tx_link_percent_util"]), float(row["rx_link_percent_util"])) <= 100.0001, row
        ports[row["component_name"], row["nd_name"]] = row
    for switch in {name for name, _ in ports if not name.startswith("server")}:
        kept = sum(float(row["total_bytes_rx_GB"]) - float(row["total_bytes_tx_GB"]) for (name, _), row in ports.items() if name == switch)
        assert abs(kept) < 1e-8, switch
    progress = rows(run, "chakra-cdf")
    last = max(row["sim_time_sec"] for row in progress)
    for row in progress:
        cdf.update({key: float(value) for key, value in row.items() if row["sim_time_sec"] == last and key.startswith("CDF")})
    assert len(cdf) == 5 and all(abs(total - 1) < 1e-9 for total in cdf.values()), cdf


write(int(sys.argv[2])) if sys.argv[1] == "write" else check(sys.argv[2])
