#!/usr/bin/env python3
"""Usage: csv_to_prom.py DIRECTORY...

Prints the samples of CSV exports in Prometheus's text format. An empty header cell is no label.
"""
import csv
import json
import sys
from datetime import datetime, timezone
from pathlib import Path


def milliseconds(text: str) -> int:
    return 1000 * int(text if text.isdigit() else datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp())


for path in (path for directory in sys.argv[1:] for path in sorted(Path(directory).glob("*.csv"))):
    rows = list(csv.reader(path.read_text().splitlines()))
    end = [row[0] for row in rows].index("timestamp")
    times = [milliseconds(row[0]) for row in rows[end + 1 :]]
    for column, metric in enumerate(rows[0][1:], 1):
        labels = ",".join(f"{row[0]}={json.dumps(row[column])}" for row in rows[1:end] if row[column])
        for time, row in zip(times, rows[end + 1 :]):
            if row[column]:
                print(f"{metric.strip()}{{{labels}}} {row[column]} {time}")
