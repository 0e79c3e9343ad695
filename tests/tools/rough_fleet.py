#!/usr/bin/env python3
"""A job's telemetry from dcgm-exporter and node_exporter, as rough as real fleets make it.

    rough_fleet.py make --seed 3 --apply mig dips --fault hot --csv DIR   # prints the truth
    rough_fleet.py make --seed 3 --prom FILE                              # for a server
    rough_fleet.py judge FIRN 1 200 [--tsdb-url URL]                      # seeds 1 to 200

A seed gives a clean job, whose truth is known. Without --apply and --fault it also chooses what
roughens the job, and which fault it has. `judge` holds firn's card against the truth, and prints
each miss. A job's ID is its seed, and jobs of different seeds share no node.
"""

from __future__ import annotations

import argparse
import csv
import json
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Callable

START = 1780000000
DEV, PROF = "DCGM_FI_DEV_", "DCGM_FI_PROF_"
ENERGY, NVLINK = DEV + "TOTAL_ENERGY_CONSUMPTION", DEV + "NVLINK_BANDWIDTH_TOTAL"
PORT, ETHERNET = "node_infiniband_port_data_received_bytes_total", "node_network_receive_bytes_total"
DISK, RAPL = "node_disk_written_bytes_total", "node_rapl_package_joules_total"
FLOWS = (ENERGY, PORT, ETHERNET, DISK)
ERRORS = (DEV + "ECC_DBE_VOL_TOTAL", DEV + "PCIE_REPLAY_COUNTER")
RAPL_WRAP = 262143.32885
BLANK_INTEGER, BLANK_DOUBLE = 9223372036854775794, 140737488355328
SENTINELS = (BLANK_INTEGER, BLANK_DOUBLE, 2147483632, 2147483634, 4294967295, -1)
PAUSE = 0.15  # the load between busy stretches


@dataclass
class Series:
    metric: str
    labels: dict[str, str]
    points: dict[int, float]  # by seconds from the start
    node: int
    gpu: int | None = None

    def variant(self, points: dict[int, float] | None = None, **labels: str) -> Series:
        return Series(self.metric, self.labels | labels, dict(self.points if points is None else points), self.node, self.gpu)

    def between(self, first: float, end: float) -> dict[int, float]:
        return {t: v for t, v in self.points.items() if first <= t < end}

    def blank(self) -> int:
        return BLANK_DOUBLE if self.metric.startswith((PROF, DEV + "POWER")) else BLANK_INTEGER

    def silence(self, first: float, end: float) -> None:
        self.points = {t: v for t, v in self.points.items() if not first <= t < end}


@dataclass
class Job:
    seed: int
    rng: random.Random
    nodes: int
    gpus: int
    step: int
    ticks: int
    series: list[Series] = field(default_factory=list)

    @property
    def times(self) -> range:
        return range(0, self.end + 1, self.step)

    @property
    def end(self) -> int:
        return self.step * self.ticks

    def some_time(self, low: float = 0, high: float = 1) -> int:
        return self.step * self.rng.randint(int(low * self.ticks), int(high * self.ticks))

    def of(self, *metrics: str, node: int | None = None, gpu: int | None = None) -> list[Series]:
        return [
            s
            for s in self.series
            if s.metric.startswith(metrics or "") and node in (None, s.node) and gpu in (None, s.gpu)
        ]

    def some_gpu(self) -> dict[str, int]:
        return {"node": self.rng.randrange(self.nodes), "gpu": self.rng.randrange(self.gpus)}

    def some(self, candidates: list[Series], count: int) -> list[Series]:
        candidates = [s for s in candidates if len(s.points) > 10]
        return self.rng.sample(candidates, min(count, len(candidates)))

    def replace(self, old: Series, new: list[Series]) -> None:
        self.series = [s for s in self.series if s is not old] + new


# ---- the clean job


def add_gpu(job: Job, node: int, gpu: int, load: list[float]) -> None:
    rng, host = job.rng, f"s{job.seed}n{node}"
    labels = {"instance": f"{host}:9400", "job": "dcgm", "Hostname": host, "gpu": str(gpu)}
    labels |= {"UUID": f"GPU-{rng.getrandbits(64):016x}", "modelName": "NVIDIA H100", "hpc_job": str(job.seed)}

    def level(top: float, base: float = 0) -> list[float]:
        return [round(base + top * share * rng.uniform(0.96, 1), 3) for share in load]

    watts, old_errors = level(550, 90), rng.choice((0, 0, 2))
    values = {
        DEV + "GPU_UTIL": list(map(round, level(100))),
        PROF + "GR_ENGINE_ACTIVE": level(1),
        PROF + "PIPE_TENSOR_ACTIVE": level(0.5),
        PROF + "DRAM_ACTIVE": level(0.4),
        DEV + "POWER_USAGE": watts,
        DEV + "GPU_TEMP": list(map(round, level(35, 35))),
        NVLINK: list(map(round, level(200000))),
        ENERGY: list(accumulate((round(w * job.step * 1e3) for w in watts[1:]), initial=rng.randint(10**9, 10**12))),
        DEV + "XID_ERRORS": [rng.choice((0, 0, 31))] * len(load),
        DEV + "ROW_REMAP_FAILURE": [0] * len(load),
    } | {metric: [old_errors] * len(load) for metric in ERRORS}
    job.series += [Series(m, dict(labels), dict(zip(job.times, v)), node, gpu) for m, v in values.items()]


def add_host(job: Job, node: int, load: list[float]) -> None:
    def add(metric: str, per_second: float, wrap: float = float("inf"), **labels: str) -> None:
        steps = (round(per_second * job.step * share * job.rng.uniform(0.9, 1), 2) for share in load[1:])
        counts = accumulate(steps, initial=round(per_second * job.rng.uniform(1e4, 1e6)))
        points = {t: round(count % wrap, 2) for t, count in zip(job.times, counts)}
        job.series.append(Series(metric, {"instance": f"s{job.seed}n{node}:9100", "job": "node"} | labels, points, node))

    add(PORT, 2e10, device="mlx5_0", port="1")
    add(ETHERNET, 1e9, device="eth0")
    add(DISK, 1e8, device="nvme0n1")
    add(RAPL, 300, RAPL_WRAP, index="0")
    for cpu in "01":
        add("node_cpu_seconds_total", 0.9, cpu=cpu, mode="user")


def clean_job(seed: int, ticks: int | None = None, nodes: int | None = None, gpus: int | None = None) -> Job:
    rng = random.Random(seed)
    step = rng.choice((10, 15, 30))
    job = Job(seed, rng, nodes or rng.randint(2, 3), gpus or rng.randint(2, 3), step, ticks or rng.randint(1500, 2400) // step)
    load = [PAUSE if (t + seed * 7) % 400 >= 320 else 1 for t in job.times]
    for node in range(job.nodes):
        add_host(job, node, load)
        for gpu in range(job.gpus):
            add_gpu(job, node, gpu, load)
    return job


def truth_of(job: Job) -> dict[str, float]:
    def growth(*metrics: str) -> float:
        courses = [list(s.points.values()) for s in job.of(*metrics)]
        return sum(b - a + (RAPL_WRAP if b < a else 0) for v in courses for a, b in zip(v, v[1:]))

    rates = [list(s.points.values()) for s in job.of(NVLINK)]
    return {
        "Accelerator energy": growth(ENERGY) / 1e3,
        "CPU energy": growth(RAPL),
        "RX": growth(PORT, ETHERNET),
        "Local disk write": growth(DISK),
        "NVLink traffic": sum(1e6 * job.step * (sum(v) - (v[0] + v[-1]) / 2) for v in rates),
    }


# ---- faults: each returns the category of its alarm, and when it began


def set_from(job: Job, metric: str, first: int, change: Callable[[float], float], end: float = float("inf")) -> None:
    for s in job.of(metric, **job.some_gpu()):
        s.points |= {t: change(v) for t, v in s.between(first, end).items()}


def hot(job: Job, at: int) -> str:
    set_from(job, DEV + "GPU_TEMP", at, lambda _: 96, at + 6 * job.step)
    return "thermal"


def ecc(job: Job, at: int) -> str:
    set_from(job, ERRORS[0], at, lambda count: count + 1)
    return "ras"


def replays(job: Job, at: int) -> str:
    set_from(job, ERRORS[1], at, lambda count: count + 500)
    return "pcie_replays"


def xid(job: Job, at: int) -> str:
    set_from(job, DEV + "XID_ERRORS", at, lambda _: 79)
    return "xid"


def remap(job: Job, at: int) -> str:
    set_from(job, DEV + "ROW_REMAP_FAILURE", at, lambda _: 1)
    return "row_remap"


def hang(job: Job, at: int) -> str:
    spinning = {DEV + "GPU_UTIL": 100, PROF + "GR_ENGINE_ACTIVE": 1, PROF + "PIPE_TENSOR_ACTIVE": 0, PROF + "DRAM_ACTIVE": 0.001}
    for s in job.of(*spinning):
        s.points |= dict.fromkeys(s.between(at, job.end + 1), spinning[s.metric])
    return "hang"


def gpu_stops(job: Job, at: int) -> str:
    for s in job.of(**job.some_gpu()):
        s.silence(at, job.end + 1)
    return "reporting"


def gpu_goes_blank(job: Job, at: int) -> str:
    for s in job.of(**job.some_gpu()):
        s.points |= dict.fromkeys(s.between(at, job.end + 1), s.blank())
    return "reporting"


def exporter_dies(job: Job, at: int) -> str:
    for s in job.of("DCGM_", node=job.rng.randrange(job.nodes)):
        s.silence(at, job.end + 1)
    return "reporting"


FAULTS = {f.__name__: f for f in (hot, ecc, replays, xid, remap, hang, gpu_stops, gpu_goes_blank, exporter_dies)}

# ---- what roughens a job, in the order in which it is applied


def resets(job: Job) -> None:
    """A counter starts again at some moment between two samples."""
    for s in job.some(job.of(*FLOWS), 3):
        times = list(s.points)
        at = job.rng.randrange(1, len(times))
        before, after = s.points[times[at - 1]], s.points[times[at]]
        lost = round(job.rng.uniform(before, after)) if after not in SENTINELS else before
        s.points |= {t: s.points[t] - lost for t in times[at:] if s.points[t] not in SENTINELS}


def stacked_devices(job: Job) -> None:
    for metric, name in ((PORT, "ib0"), (ETHERNET, "bond0"), (ETHERNET, "bond0.12"), (ETHERNET, "cali1f"), (DISK, "dm-0")):
        for s in [s for s in job.of(metric) if s.labels["device"] in ("mlx5_0", "eth0", "nvme0n1")]:
            labels = {name: value for name, value in s.labels.items() if name != "port"} | {"device": name}
            job.series.append(Series(DISK if metric == DISK else ETHERNET, labels, dict(s.points), s.node))


def mig(job: Job) -> None:
    for s in job.of(**job.some_gpu()):
        slices = [s.variant(GPU_I_ID=str(i), GPU_I_PROFILE=size) for i, size in ((1, "4g.40gb"), (5, "2g.20gb"), (9, "1g.10gb"))]
        job.replace(s, [] if s.metric == DEV + "GPU_UTIL" else slices)


def dips(job: Job) -> None:
    for s in job.some(job.of(*FLOWS), 5) + job.some(job.of(*ERRORS), 2):
        times = list(s.points)
        length = job.rng.choice((1, 2, 3, 5, 20))
        first = job.rng.randrange(1, max(2, len(times) - length))
        stale = s.points[times[max(0, first - 3)]]
        kinds = (lambda _: 0, lambda _: stale, lambda v: v // 2, lambda v: v * 3) if s.metric in FLOWS else (lambda _: 0,)
        wrong = job.rng.choice(kinds)
        s.points |= {t: wrong(s.points[t]) for t in times[first : min(first + length, len(times) - 1)] if s.points[t] not in SENTINELS}


def sentinels(job: Job) -> None:
    for s in job.some(job.of("DCGM_"), 12):
        s.points[job.rng.choice(list(s.points))] = job.rng.choice((s.blank(), *SENTINELS[2:]))
    at = job.rng.choice((0, job.end, job.some_time()))
    for s in job.of(**job.some_gpu()):
        s.points |= dict.fromkeys(s.between(at, at + 1), s.blank())


def shared_pods(job: Job) -> None:
    for s in job.of(**job.some_gpu()):
        job.replace(s, [s.variant(pod=f"train-{i}", vgpu=str(i)) for i in range(3)])


def changing_pods(job: Job) -> None:
    turn = job.rng.choice((job.step, 2 * job.step, 600))
    for s in job.of("DCGM_", node=job.rng.randrange(job.nodes)):
        shares = [{t: v for t, v in s.points.items() if t // turn % 2 == i} for i in (0, 1)]
        job.replace(s, [s.variant(points, exported_pod=f"step-{i}") for i, points in enumerate(shares)])


def restart(job: Job) -> None:
    """The exporter comes back in a new pod, under a new name and address, with its GPUs in another order."""
    node, at = job.rng.randrange(job.nodes), job.some_time(0.2, 0.8)
    for s in job.of("DCGM_", node=node):
        new = {"Hostname": f"dcgm-exporter-{job.seed}-x7k2p", "instance": f"10.{job.seed // 250}.{job.seed % 250}.1:9400"}
        later = s.variant(s.between(at, job.end + 1), **new, gpu=str((s.gpu + 1) % job.gpus))
        job.replace(s, [s.variant(s.between(0, at)), later])


def upgrade(job: Job) -> None:
    """A later exporter has other names and units."""
    names = {ENERGY: ("GPU_ENERGY_JOULES_TOTAL", 1e-3), DEV + "GPU_UTIL": ("GPU_UTIL_RATIO", 0.01), DEV + "GPU_TEMP": ("GPU_TEMP_CELSIUS", 1)}
    at = job.some_time()
    for s in job.of(*names, node=job.rng.randrange(job.nodes)):
        name, scale = names[s.metric]
        later = s.variant({t: BLANK_DOUBLE if v in SENTINELS else round(v * scale, 3) for t, v in s.between(at, job.end + 1).items()})
        later.metric = DEV + name
        job.replace(s, [s.variant(s.between(0, at)), later])


def gaps(job: Job) -> None:
    for _ in range(job.rng.randint(1, 3)):
        first, where = job.some_time(0.05, 0.8), job.some_gpu()
        end = min(job.end, first + job.step * job.rng.randint(4, 240 // job.step))
        everything, gpus = job.of(node=where["node"]), job.of("DCGM_", node=where["node"])
        for s in job.rng.choice((everything, gpus, job.of(**where), job.of(DEV + "GPU_TEMP", ENERGY))):
            s.silence(first, end)


def second_scrape(job: Job) -> None:
    """Another Prometheus job scrapes a node too, at the same times or in between."""
    delay = job.rng.choice((0, job.step // 3, job.step - 1))
    for s in job.of(node=job.rng.randrange(job.nodes)):
        points = {t + delay: v for t, v in s.points.items() if t + delay <= job.end}
        instance = re.sub("^(s[^:]*)", r"\1.cluster", s.labels["instance"])
        job.series.append(s.variant(points, job="kubernetes-pods", instance=instance))


ROUGH = {
    f.__name__: f
    for f in (resets, stacked_devices, mig, dips, sentinels, shared_pods, changing_pods, restart, upgrade, gaps, second_scrape)
}
# After these alone, every total must still be there.
LOSSLESS = {"stacked_devices", "mig", "sentinels", "shared_pods", "changing_pods", "restart", "upgrade", "second_scrape"}


def make(job: Job, apply: list[str] | None = None, fault: str | None = None) -> dict:
    if apply is None and fault is None:
        apply = [name for name in ROUGH if job.rng.random() < 0.35]
        fault = job.rng.choice(list(FAULTS)) if job.seed % 2 else None
    truth = {"totals": truth_of(job), "nodes": job.nodes, "gpus": job.nodes * job.gpus, "step": job.step}
    truth |= {"applied": apply or [], "fault": fault, "time": START + job.some_time(0.3, 0.6)}
    truth["category"] = FAULTS[fault](job, truth["time"] - START) if fault else None
    for name, roughen in ROUGH.items():
        if name in truth["applied"]:
            roughen(job)
    job.series = [s for s in job.series if s.points]
    return truth


# ---- files


def write_csv(job: Job, directory: Path) -> None:
    directory.mkdir(parents=True)
    by_metric: dict[str, list[Series]] = {}
    for s in job.series:
        by_metric.setdefault(s.metric, []).append(s)
    for metric, series in by_metric.items():
        with (directory / f"{metric.lower()}.csv").open("w", newline="") as file:
            out = csv.writer(file)
            out.writerow(["metric"] + [metric] * len(series))
            for name in dict.fromkeys(name for s in series for name in s.labels):
                out.writerow([name] + [s.labels.get(name) for s in series])
            out.writerow(["timestamp"])
            for t in sorted({t for s in series for t in s.points}):
                out.writerow([START + t] + [s.points.get(t) for s in series])


def write_prom(job: Job, path: Path) -> None:
    with path.open("a") as out:
        for s in job.series:
            labels = ",".join(f'{name}="{value}"' for name, value in s.labels.items())
            out.writelines(f"{s.metric}{{{labels}}} {v} {START + t}000\n" for t, v in s.points.items())


# ---- the property


def misses(truth: dict, card: dict) -> list[str]:
    if "error" in card:
        return [card["error"]]
    found, applied = [], set(truth["applied"])
    overview, health = card["overview"], card["health"]["health"]
    if (overview["num_nodes"], overview["num_gpus"]) != (truth["nodes"], truth["gpus"]):
        found.append(f"{overview['num_nodes']} nodes and {overview['num_gpus']} GPUs")
    rows = {row["label"]: row for row in card["stats"]["counters"]}
    for label, total in truth["totals"].items():
        row = rows.get(label, {"total": 0})
        if row["total"] is not None and abs(row["total"] / total - 1) > 0.01:
            found.append(f"{label} is {row['total'] / total:.4f} of the truth")
        if row["total"] is None and not (row["reason"] and row["at_least"] <= 1.01 * total):
            found.append(f"{label} is at least {row['at_least'] / total:.4f} of the truth")
        if row["total"] is None and applied <= LOSSLESS and truth["category"] != "reporting":
            found.append(f"{label} is needlessly unknown: {row['reason']}")
    # Gaps that run together may silence one GPU for long enough to be an alarm.
    alarms = [a for a in health["indicators"] if not (a.get("name") == "paused" and "gaps" in applied)]
    found += [f"false alarm: {a['text']}" for a in alarms if a["category"] != truth["category"]]
    if truth["fault"] and health["status"] == "ok":
        found.append("the fault ends as ok")
    elif truth["fault"] and not health["indicators"] and "gaps" not in applied:
        found.append("the fault raises no alarm")
    elif not truth["fault"] and health["status"] != "ok" and "gaps" not in applied:
        found.append(f"a sound job is {health['status']}")
    slow = [o for o in card["stats"]["variance"]["outliers"] if o["source"] == "GPU" and truth["category"] != "reporting"]
    return found + [f"{o['instance']} {o.get('card', '')} stands out in {o['label']}" for o in slow]


def judge(firn: str, seeds: range, url: str | None) -> int:
    failures = known = totals = 0
    for seed in seeds:
        job = clean_job(seed)
        truth = make(job)
        with tempfile.TemporaryDirectory() as scratch:
            if not url:
                write_csv(job, Path(scratch, "csv"))
            source = ["--tsdb-url", url] if url else ["--csv-dir", f"{scratch}/csv"]
            card = json.loads(subprocess.run([firn, "inspect", *source, "job", str(seed), "report"], capture_output=True, check=False).stdout)
        for miss in misses(truth, card):
            print(f"seed {seed} ({' '.join(truth['applied'])}; {truth['fault']}): {miss}")
            failures += 1
        counters = card.get("stats", {}).get("counters", [])
        known += sum(row["total"] is not None for row in counters)
        totals += len(counters)
    print(f"{len(seeds)} jobs, {failures} misses, {known} of {totals} totals known")
    return 1 if failures or known < 0.8 * totals else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("make").add_argument
    add("--seed", type=int, nargs="+", default=[1], help="several for one --prom file")
    add("--apply", nargs="*", choices=ROUGH)
    add("--fault", choices=FAULTS)
    for size in ("--nodes", "--gpus", "--ticks"):
        add(size, type=int)
    add("--csv", type=Path, metavar="DIR")
    add("--prom", type=Path, metavar="FILE", help="appended to")
    add = commands.add_parser("judge").add_argument
    add("firn")
    add("first", type=int)
    add("last", type=int)
    add("--tsdb-url", help="of a server that has these seeds' jobs")
    opt = parser.parse_args()
    if opt.command == "judge":
        return judge(opt.firn, range(opt.first, opt.last + 1), opt.tsdb_url)
    for seed in opt.seed:
        job = clean_job(seed, opt.ticks, opt.nodes, opt.gpus)
        print(json.dumps(make(job, opt.apply, opt.fault)))
        if opt.csv:
            write_csv(job, opt.csv)
        if opt.prom:
            write_prom(job, opt.prom)
    return 0


if __name__ == "__main__":
    sys.exit(main())
