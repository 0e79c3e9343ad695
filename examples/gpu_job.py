"""Makes up the readings of a GPU job, as NVIDIA's dcgm-exporter names them, and writes them as CSV.

Usage: python3 gpu_job.py DIRECTORY. Job 2002 runs for an hour on four nodes of four GPUs. After 20
minutes one GPU overheats, and its clock is held down. docs/walkthroughs/job-card.md reads its card.
"""
import csv
import random
import sys
from pathlib import Path

START, INTERVAL, DURATION = 1780000200, 30, 3600
GPUS = [(f"gpu{node:02}", index) for node in range(1, 5) for index in range(4)]
HOT_GPU, HOT_FROM = ("gpu03", 2), 1200
THERMAL_SLOWDOWN = 0x40

# Each metric's value on a sound GPU and on the hot one, and its noise.
METRICS = {
    "DCGM_FI_DEV_GPU_UTIL": (92, 98, 2),
    "DCGM_FI_DEV_POWER_USAGE": (620, 410, 20),
    "DCGM_FI_DEV_SM_CLOCK": (1950, 1100, 15),
    "DCGM_FI_DEV_GPU_TEMP": (66, 92, 2),
    "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS": (0, THERMAL_SLOWDOWN, 0),
    "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL": (0, 0, 0),
}
ENERGY = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"


def readings(gpu):
    """Yields the GPU's readings at each time, by metric."""
    millijoules = 10**9
    for seconds in range(0, DURATION + 1, INTERVAL):
        is_hot = gpu == HOT_GPU and seconds >= HOT_FROM
        now = {metric: (hot if is_hot else sound) + random.randint(-noise, noise)
               for metric, (sound, hot, noise) in METRICS.items()}
        millijoules += now["DCGM_FI_DEV_POWER_USAGE"] * INTERVAL * 1000
        yield now | {ENERGY: millijoules}


def main(directory):
    random.seed(1)
    columns = [(metric, gpu) for metric in [*METRICS, ENERGY] for gpu in GPUS]
    by_gpu = {gpu: list(readings(gpu)) for gpu in GPUS}
    directory.mkdir(exist_ok=True)
    with open(directory / "dcgm.csv", "w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["metric"] + [metric for metric, _ in columns])
        out.writerow(["instance"] + [node for _, (node, _) in columns])
        out.writerow(["gpu"] + [index for _, (_, index) in columns])
        out.writerow(["modelName"] + ["NVIDIA H100"] * len(columns))
        out.writerow(["hpc_job"] + [2002] * len(columns))
        out.writerow(["timestamp"])
        for row in range(DURATION // INTERVAL + 1):
            out.writerow([START + row * INTERVAL] + [by_gpu[gpu][row][metric] for metric, gpu in columns])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
