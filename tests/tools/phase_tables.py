#!/usr/bin/env python3
"""Usage: phase_tables.py DIRECTORY. Joins the tables of `firn export --format csv` into JSON in which
each row names its phase by the whole chain, as in "solve/step". Times are in seconds."""
import csv
import json
import os
import sys


def table(name):
    path = os.path.join(sys.argv[1], name + ".csv")
    if not os.path.exists(path):
        return []
    with open(path, encoding="utf-8", newline="") as file:
        return [dict(map(typed, row.items())) for row in csv.DictReader(file)]


def typed(cell):
    name, text = cell
    if name == "name" or not text.lstrip("-").isdigit():
        return name, text
    return (name[:-3], int(text) / 1e9) if name.endswith("_ns") else (name, int(text))


def main():
    tables = {name[:-4]: table(name[:-4]) for name in os.listdir(sys.argv[1])}
    chains = {-1: ""}
    for phase in tables.get("phases", []):
        outer = chains[phase["parent"]]
        chains[phase["id"]] = outer + "/" + phase["name"] if outer else phase["name"]
    for rows in tables.values():
        for row in rows:
            if "phase" in row:
                row["phase"] = chains[row["phase"]]
            if "track" in row:
                row.update({key: tables["tracks"][row["track"]][key] for key in ("rank", "pid", "tid")})
    for name in ("samples", "stacks", "work_samples"):
        for row in tables.get(name, []):
            place = row if "location" in row else tables["frames"][row["frame"]]
            row["function"] = tables["functions"][tables["locations"][place["location"]]["function"]]["name"]
    json.dump(tables, sys.stdout)


main()
