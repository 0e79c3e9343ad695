#!/usr/bin/env python3
"""Writes the traces that PyTorch's profiler would of a data-parallel job on GPUs, and prints their truth.

    tests/tools/make_kineto.py traces --ranks 2 --late 1=5000 && firn import traces

Times are in microseconds. The job is played through, so the same options with another --bandwidth give
the truth of a prediction.
"""
import argparse
import gzip
import json
import os
import random
from decimal import Decimal

EPOCH_US, BASE_US = 1_790_000_000_000_000, 1_789_000_000_000_000
COMPUTE, NCCL, COPIES = 7, 20, 22
BUCKET_ELEMENTS, LATENCY = (1_000_000, 250_000), 6
OLD_CATEGORIES = {"cpu_op": "Operator", "user_annotation": "Operator", "cuda_runtime": "Runtime", "kernel": "Kernel",
                  "gpu_memcpy": "Memcpy"}


class Rank:
    def __init__(self, number, options):
        self.number, self.options = number, options
        self.now, self.free = Decimal(0), dict.fromkeys((COMPUTE, NCCL, COPIES), Decimal(0))
        self.events, self.open, self.work = [], [], []

    def begin(self, category, name, **args):
        self.open.append({"cat": category, "name": name, "ts": self.now, "args": args})
        self.now += 1

    def end(self, count=1):
        for _ in range(count):
            event = self.open.pop()
            self.now += 1
            self.events.append(event | {"dur": self.now - event["ts"]})

    def call(self, name, until=0):
        start, correlation = self.now, len(self.events) + 1
        self.now = max(self.now + 3, until)
        self.events.append({"cat": "cuda_runtime", "name": name, "ts": start, "dur": self.now - start,
                            "args": {"correlation": correlation}})
        return correlation

    def run(self, kind, name, stream, correlation, start, end, **args):
        self.free[stream] = end
        self.work.append((kind, start, end))
        self.events.append({"cat": "gpu_memcpy" if kind == "copy" else "kernel", "name": name, "ts": start, "dur": end - start,
                            "args": {"device": self.number, "stream": stream, "correlation": correlation} | args})

    def launch(self, kind, name, duration, stream=COMPUTE, **args):
        start = max(self.now + LATENCY, self.free[stream] + 1)
        correlation = self.call("cudaMemcpyAsync" if kind == "copy" else "cudaLaunchKernel")
        self.run(kind, name, stream, correlation, start, start + duration, **args)

    def operator(self, name, kernel):
        self.now += self.options.gap
        self.begin("cpu_op", name)
        fraction = Decimal(random.randrange(1000)) / 1000 if self.options.form in ("2024", "epoch") else 0
        self.launch("compute", f"void at::native::{kernel}<float, 4>(int, float*)", self.options.kernel + fraction)
        self.end()

    def load(self):
        self.begin("python_function", "train.py(30): fetch")
        self.begin("user_annotation", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__")
        self.now += self.options.input
        self.end(2)
        if str(self.number) == self.options.late.partition("=")[0]:
            self.begin("python_function", "train.py(40): log")
            self.now += int(self.options.late.partition("=")[2])
            self.end()
        self.begin("cpu_op", "aten::copy_")
        self.launch("copy", "Memcpy HtoD (Pinned -> Device)", self.options.copy, COPIES, bytes=4096)
        self.end()
        self.call("cudaStreamWaitEvent")
        self.free[COMPUTE] = max(self.free[COMPUTE], self.free[COPIES])

    def issue_all_reduce(self, elements):
        self.begin("cpu_op", "autograd::engine::evaluate_function: torch::autograd::AccumulateGrad")
        self.begin("cpu_op", "c10d::allreduce_")
        self.begin("user_annotation", "nccl:all_reduce", **{"Input Dims": [[elements]], "Input type": ["float"]})
        self.call("cudaStreamWaitEvent")
        start = max(self.now + LATENCY, self.free[COMPUTE] + 1, self.free[NCCL] + 1)
        correlation = self.call("cudaLaunchKernel")
        self.end(3)
        return correlation, start

    def optimise(self):
        self.call("cudaStreamWaitEvent")
        self.free[COMPUTE] = max(self.free[COMPUTE], self.free[NCCL])
        self.begin("user_annotation", "Optimizer.step#SGD.step")
        self.operator("aten::add_", "update")
        self.end()
        if self.options.item:
            self.begin("python_function", "train.py(50): read_loss")
            self.begin("cpu_op", "aten::item")
            self.call("cudaStreamSynchronize", self.free[COMPUTE] + 2)
            self.end(2)
            self.now += self.options.item


def all_reduce(ranks, elements, options):
    issued = [rank.issue_all_reduce(elements) for rank in ranks]
    size = len(ranks)
    end = max(start for _, start in issued) + round(4 * elements * 2 * (size - 1) / size / options.bandwidth / 1e3)
    told = {"Collective name": "allreduce", "In msg nelems": elements, "dtype": "Float", "Group size": size,
            "Process Group Name": "0", "Process Group Ranks": str(list(range(size)))}
    for rank, (correlation, start) in zip(ranks, issued):
        rank.run("communication", "ncclKernel_AllReduce_RING_LL_Sum_float(ncclWorkElem)", NCCL, correlation, start, end,
                 **(told if options.form == "2024" else {}))


def play_step(ranks, number, options):
    for rank in ranks:
        rank.begin("user_annotation", f"ProfilerStep#{number}")
        rank.load()
        rank.begin("python_function", "model.py(12): forward")
        rank.begin("python_function", "torch/nn/modules/linear.py(124): forward")
        for _ in range(options.layers):
            rank.operator("aten::addmm", "gemm")
        rank.end(2)
    for elements in BUCKET_ELEMENTS:
        for rank in ranks:
            for _ in range(options.layers):
                rank.begin("cpu_op", "autograd::engine::evaluate_function: AddmmBackward0")
                rank.operator("aten::mm", "gemm_backward")
                rank.end()
        if len(ranks) > 1:
            all_reduce(ranks, elements, options)
    for rank in ranks:
        rank.optimise()
        rank.end()


def union(work, *kinds):
    total = reached = 0
    for start, end in sorted((start, end) for kind, start, end in work if kind in kinds):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return float(total) / 1e6


def truth_of(rank):
    span = float(max(end for *_, end in rank.work) - min(start for _, start, _ in rank.work)) / 1e6
    compute, sent = union(rank.work, "compute"), union(rank.work, "communication")
    either, busy = union(rank.work, "compute", "communication"), union(rank.work, "compute", "communication", "copy")
    return {"rank": rank.number, "span_seconds": span, "idle_seconds": span - busy, "compute_seconds": compute,
            "exposed_communication_seconds": either - compute, "exposed_copy_seconds": busy - either,
            "overlap": (compute + sent - either) / sent if sent else None}


def event_text(event, rank, options):
    stream = event["args"].get("stream")
    event = event | {"ph": "X", "pid": rank.number if stream else 4000 + rank.number, "tid": stream or 4000 + rank.number}
    if options.form == "2021":
        event |= {"cat": OLD_CATEGORIES[event["cat"]], "tid": f"stream {stream}" if stream else str(event["tid"])}
    start = event.pop("ts") + EPOCH_US - (BASE_US if options.form == "2024" else 0) + options.start + options.skew * rank.number
    duration = event.pop("dur")
    return f'{json.dumps(event)[:-1]}, "ts": {start}, "dur": {duration}}}'


def with_call_stacks(events):
    frames = sorted((event for event in events if event["cat"] == "python_function"), key=lambda event: -event["ts"])
    for event in events:
        around = [frame["name"] for frame in frames if frame["ts"] <= event["ts"] < frame["ts"] + frame["dur"]]
        if event["cat"] in ("cpu_op", "user_annotation"):
            event["args"]["Call stack"] = ";".join(around)
    return [event for event in events if event["cat"] != "python_function"]


def write(rank, options):
    events = with_call_stacks(rank.events) if options.form == "2021" else rank.events
    events = events + [{"cat": "gpu_user_annotation", "name": "all", "ts": 0, "dur": rank.now, "args": {"stream": COMPUTE}}] * (options.form == "2024")
    random.shuffle(events)
    head = {"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": options.gpu}]}
    tail = {"baseTimeNanoseconds": BASE_US * 1000} if options.form == "2024" else {"traceName": "trace.json"}
    if options.ranks > 1:
        head["distributedInfo"] = {"backend": "nccl", "rank": rank.number, "world_size": options.ranks}
    lines = ",\n".join(event_text(event, rank, options) for event in events)
    text = f'{json.dumps(head)[:-1]}, "traceEvents": [\n{lines}\n], {json.dumps(tail)[1:]}\n'
    path = f"{options.directory}/node_{4000 + rank.number}.{options.start}.pt.trace.json"
    with gzip.open(f"{path}.gz", "wt") if options.gzip else open(path, "w") as file:
        file.write(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory")
    parser.add_argument("--form", choices=("2021", "2022", "2024", "epoch"), default="2024")
    parser.add_argument("--gzip", action="store_true")
    parser.add_argument("--gpu", default="Model GPU")
    parser.add_argument("--late", default="", help="RANK=TIME in each step")
    parser.add_argument("--bandwidth", type=float, default=10, help="of a link, in GB/s")
    for name, default, meaning in (("ranks", 1, ""), ("steps", 4, ""), ("layers", 10, "kernels in a third of a step"),
                                   ("kernel", 200, "the time of each"), ("gap", 10, "the host's time before each"),
                                   ("input", 20, "the wait for a batch"), ("copy", 20, "the time of its copy"),
                                   ("item", 0, "the host reads the loss, and then works so long"),
                                   ("skew", 0, "between the clocks of two ranks"), ("start", 0, "of the trace")):
        parser.add_argument(f"--{name}", type=int, default=default, help=meaning)
    options = parser.parse_args()
    random.seed(1)
    ranks = [Rank(number, options) for number in range(options.ranks)]
    for number in range(options.steps):
        play_step(ranks, number, options)
    os.makedirs(options.directory, exist_ok=True)
    for rank in ranks:
        write(rank, options)
    print(json.dumps({"seconds": float(max(max(rank.now, *rank.free.values()) for rank in ranks)) / 1e6,
                      "ranks": [truth_of(rank) for rank in ranks]}))


if __name__ == "__main__":
    main()
