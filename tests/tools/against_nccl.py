#!/usr/bin/env python3
"""Usage: against_nccl.py CASES. Simulates each published time of nccl-tests under CASES with the machine's
public figures and no other setting, and prints a line of JSON for each. It leaves its files in the working directory."""

import csv
import glob
import json
import os
import shutil
import subprocess
import sys

ALPS = ["--gpus-per-node", "4", "--scale-up-bandwidth", "450GB/s", "--bandwidth", "200Gb/s"]
H100 = ["--gpus-per-node", "8", "--scale-up-bandwidth", "450GB/s", "--bandwidth", "400Gb/s"]


def measurements(cases):
    for row in csv.DictReader(open(f"{cases}/nccl/alps_all_reduce.csv")):
        yield "Alps", ALPS, int(row["gpus"]), "all_reduce", int(row["bytes"]), float(row["microseconds"])
    times = next(line for line in open(f"{cases}/nccl/README.md") if line.startswith("| µs"))
    for power, cell in enumerate(times.split("|")[2:-1], 29):
        yield "H100", H100, 64, "all_reduce", 2**power, float(cell.replace(",", ""))
    for row in csv.DictReader(open(f"{cases}/chakra/nccl_h100x8.csv")):
        for kind in "all_reduce", "all_gather", "reduce_scatter":
            yield "H100", H100, 8, kind, int(row["size_bytes"]), float(row[f"{kind}_us"])


def simulate(options, gpus, kind, size):
    shutil.rmtree("nccl-run", ignore_errors=True)
    for path in glob.glob("nccl.*.json"):
        os.remove(path)
    node = {"node_type": "coll_comm_node", "comm_type": kind, "comm_size": size // gpus if kind == "all_gather" else size}
    with open("nccl.0.json", "w") as trace:
        json.dump({"nodes": [node]}, trace)
    for rank in range(1, gpus):
        os.link("nccl.0.json", f"nccl.{rank}.json")
    return json.loads(subprocess.check_output(["firn", "simulate", "nccl", "-o", "nccl-run", "--json", "--no-records", *options]))


for machine, options, gpus, kind, size, measured in measurements(sys.argv[1]):
    result = simulate(options + sys.argv[2:], gpus, kind, size)
    predicted = result["last_node_seconds"] * 1e6
    print(json.dumps({"machine": machine, "gpus": gpus, "type": kind, "bytes": size, "measured_us": measured, "predicted_us": predicted,
                      "error": predicted / measured - 1, "algorithm": result["collectives"][0]["algorithm"]}))
