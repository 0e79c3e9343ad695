"""Usage: ask_dashboard.py DASHBOARD URL [VARIABLE=VALUE...]

Asks a Prometheus what Grafana would ask it for the last two minutes of a dashboard, and prints the
answers as JSON: the choices of each variable, and the series of each query. It fails on a legend
that names a label which a series lacks.
"""
import json
import re
import string
import sys
import time
import urllib.parse
import urllib.request

path, url, *settings = sys.argv[1:]
variables = dict((setting.split("=", 1) for setting in settings), __rate_interval="1m")
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
now = time.time()


def ask(endpoint, name, query, **more):
    arguments = {name: string.Template(query).substitute(variables), "start": now - 120, "end": now, **more}
    with opener.open(f"{url}/api/v1/{endpoint}?{urllib.parse.urlencode(arguments)}") as reply:
        return json.load(reply)["data"]


def choices(query):
    selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
    return ask(f"label/{label}/values", "match[]", selector)


def series(query, legend):
    found = ask("query_range", "query", query, step=0.1)["result"]
    for label in re.findall(r"{{(\w+)}}", legend):
        if any(label not in each["metric"] for each in found):
            sys.exit(f"no label {label} in {query}")
    return found


with open(path, encoding="utf-8") as file:
    dashboard = json.load(file)
queries = {f"annotation {each['name']}": series(each["expr"], each["titleFormat"]) for each in dashboard["annotations"]["list"]}
for panel in dashboard["panels"]:
    for target in panel.get("targets", []):
        queries[f"{panel['title']} {target['refId']}"] = series(target["expr"], target["legendFormat"])
offered = {each["name"]: choices(each["query"]) for each in dashboard["templating"]["list"] if each["type"] == "query"}
json.dump({"variables": offered, "queries": queries}, sys.stdout)
