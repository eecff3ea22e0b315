# SPDX-License-Identifier: GPL-2.0
"""totals.py SKETCH CAPTURE: fail if two commands, or the page, give different totals."""
import collections
import json
import re
import subprocess
import sys
import tempfile

SKETCH, CAPTURE = sys.argv[1:]
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
TIME = r"([\d.]+ [num]?s)"
NAME_KEYS = {"behind", "caller", "name", "path", "tier", "waiter", "waker"}
faults = []


def run(*words):
    return subprocess.run([SKETCH, *words, CAPTURE], check=True, capture_output=True).stdout


def ask(*words):
    return json.loads(run(*words, "--json"))


def page_data():
    with tempfile.TemporaryDirectory() as folder:
        run("report", "-o", f"{folder}/page")
        with open(f"{folder}/page", encoding="utf-8") as file:
            return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', file.read(), re.S)[1])


def by_name(data, names):
    """The page has labels, such as "python3 app.py (pod web)", where the commands have names."""
    def name_of(label):
        fits = [name for name in names
                if f"{label} ".startswith(name.replace(r"\x20", " ").replace(r"\x3d", "=") + " ")]
        return max(fits, key=len, default=label)

    if isinstance(data, list):
        return [by_name(item, names) for item in data]
    if not isinstance(data, dict):
        return data
    return {key: ">".join(map(name_of, value.split(">"))) if key in NAME_KEYS and
            isinstance(value, str) else by_name(value, names) for key, value in data.items()}


def same(what, one, other):
    if one != other:
        faults.append(f"{what}: {one} against {other}"[:300])


def same_as_printed(what, text, ns):
    number, unit = text.split()
    if abs(float(number) * UNITS[unit] - ns) > UNITS[unit] * (0.05 if "." in number else 0.5):
        faults.append(f"{what}: {text} against {ns} ns")


def sums(rows, key, value):
    total = collections.Counter()
    for row in rows:
        total[key(row)] += value(row)
    return +total


def waited(row, reason):
    return row["waits"].get(reason, {}).get("total_ns", 0)


def check_threads():
    """sched leaves out the recorder, and stats takes CPU time from switch events if it can."""
    def pid(thread):
        return thread["tgid"] or thread["tid"]

    pids = {pid(thread) for thread in sched["threads"]}
    processes = [process for process in stats["processes"] if process["pid"] in pids]
    same("queued, by process", sums(sched["threads"], pid, lambda row: row["queued_ns"]),
         sums(processes, lambda row: row["pid"], lambda row: waited(row, "cpu")))
    if "sched" not in stats["classes"] and stats["classes"] != "all":
        same("CPU, by process", sums(sched["threads"], pid, lambda row: row["cpu_ns"]),
             sums(processes, lambda row: row["pid"], lambda row: row["cpu_ns"]))
    for key in "cpu_ns", "queued_ns":
        for table in "tiers", "cgroups", "threads":
            same(f"{key} of {table}", sum(row[key] for row in sched[table]), sched["total"][key])
        same(f"{key} of the periods", sum(row[key] for row in stats["periods"]),
             stats["total"]["cpu_ns"] if key == "cpu_ns" else waited(stats["total"], "cpu"))


def check_why():
    programs = [tier for tier in sched["tiers"] if tier["program"] or tier["name"] == "[other]"]
    running = re.search(TIME + " running", why["time_spent"])
    if running:
        same_as_printed("why's time running", running[1], sum(row["cpu_ns"] for row in programs))
    for finding in why["findings"]:
        said = re.search(f"ran for {TIME}.* and queued for {TIME}", finding["evidence"])
        rows = [tier for tier in programs if tier["name"] == finding["victim"]]
        if said and len(rows) == 1:
            same_as_printed(finding["cause"] + ", ran", said[1], rows[0]["cpu_ns"])
            same_as_printed(finding["cause"] + ", queued", said[2], rows[0]["queued_ns"])
    if not page_says("kinds of wait"):
        edges = [edge for edge in page["waits"] if edge["reason"] == "cpu"]
        same("the page's time queued", sums(edges, lambda row: row["waiter"], total_ns),
             sums(programs, lambda row: row["name"], lambda row: row["queued_ns"]))


def total_ns(row):
    return row["total_ns"]


def page_says(text):
    return any(text in note["text"] for note in page["notes"])


def check_locks():
    locks = [row for row in use["resources"] if row["resource"] == "lock"]
    counted = stats["total"]["waits"].get("lock", {}).get("count", 0)
    if not any("more locks" in note for note in use["notes"]):
        same("waits for locks", sum(row["figures"].get("waits", 0) for row in locks), counted)


def check_requests():
    count = sum(shape["count"] for shape in show["shapes"])
    certain = count - sum(shape["uncertain"] for shape in show["shapes"])
    same("the page's requests", page["read"]["sketches"], count)
    same("the heat map", sum(cell[3] for cell in page["heat"]["cells"]), count)
    same("clusters", sum(row["count"] for row in ask("clusters")["clusters"]), certain)
    slowest = {sketch["id"]: sketch for sketch in ask("show", "--slowest")["sketches"]}
    for sketch in page["sketches"]:
        same(f"sketch {sketch['id']}", sketch, slowest.get(sketch["id"], sketch))


def check_page():
    for key in "total", "worst":
        same(f"the page's sched {key}", page["sched"][key], sched[key])
    same("the page's findings", [row["evidence"] for row in page["why"]["findings"]],
         [row["evidence"] for row in why["findings"]])
    same("the page's resources", [row["saturation"] for row in page["use"]["resources"]],
         [row["saturation"] for row in use["resources"]])
    for flame in page["flames"]:
        same(f"the page's {flame['kind']} graph", flame["nodes"][0][2],
             ask("flame", "--" + flame["kind"], "--no-idle")["total_ns"])


def check_against_the_machine():
    """No thread or CPU runs for longer than the capture, and the kernel's count is a ceiling."""
    for row in sched["threads"] + sched["by_cpu"]:
        same("longer than the capture", row["cpu_ns"] > sched["duration_ns"], False)
    same("more than all CPUs", stats["total"]["cpu_ns"] > sched["duration_ns"] * sched["cpus"],
         False)


def check_timeline():
    """Where threads could only have one CPU and queued for it, it is not drawn idle."""
    timeline = page["timeline"]
    for finding in why["findings"]:
        pinned = finding["cause"] == "affinity" and re.fullmatch(r"cpus (\d+)", finding["object"])
        if not pinned:
            continue
        cpu = next(lane for lane in timeline["cpus"] if lane["id"] == int(pinned[1]))
        lanes = [lane for lane in timeline["threads"] if lane["tier"] == finding["victim"]]
        for at, busy in enumerate(cpu["summary"][0]):
            hidden = any(start < (at + 1) * timeline["bin_ns"] and end > at * timeline["bin_ns"]
                         for start, end in timeline["untraced"])
            if busy == "a" and not hidden and any(lane["summary"][1][at] == "u" for lane in lanes):
                faults.append(f"{cpu['label']} is drawn idle in step {at}")


why, show, use, stats, sched = (ask(name) for name in ("why", "show", "use", "stats", "sched"))
page = by_name(page_data(), {tier["name"] for tier in sched["tiers"]} |
               {tier["name"] for shape in show["shapes"] for tier in shape["tiers"]})
for check in (check_threads, check_why, check_locks, check_requests, check_page,
              check_against_the_machine, check_timeline):
    check()
sys.exit("\n".join(faults) or 0)
