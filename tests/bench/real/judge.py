# SPDX-License-Identifier: GPL-2.0
"""judge.py READER SUFFIX FOLDER...: print the table of causes, from what record-causes left.

A fault is right if the first finding has the planted cause and culprit, and a control if there is
no finding. A trial is void unless the workload's own evidence says that it was staged as meant.
"""
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TRIALS = ("fault", "half", "control", "noisy")
RIGHT, VOID = "right", "VOID"
LEAST_IDLE_PERCENT = 25
# Over a table with this many faults, in percent: right, wrong, and controls with a finding.
WHOLE_TABLE, LEAST_RIGHT, MOST_WRONG, MOST_ALARMS = 50, 90, 3, 2
# A wrong answer to one of these faults fails the run, as does a lock on any healthy control.
HELD = {"musl-mutex", "java-monitor", "python-gil", "xfs-fsync", "libaio", "io_uring-disk",
        "device-mapper", "pod-quota", "spare-cpus", "many-cgroups", "restarted-service",
        "under-watch", "slow-now"}


@dataclass
class Trial:
    reader: str
    capture: Path
    facts: dict[str, str]

    @property
    def is_healthy(self) -> bool:
        return self.capture.stem in ("control", "noisy")

    def ask(self, command: str, *options: str) -> Any:
        """The command's JSON, or None if it refuses to answer."""
        done = subprocess.run([self.reader, command, self.capture, "--json", *options],
                              capture_output=True, check=False)
        if done.returncode < 0:
            sys.exit(f"sketch {command} {self.capture} ended by signal {-done.returncode}")
        return json.loads(done.stdout) if done.returncode == 0 else None


def blames(trial: Trial, finding: dict[str, Any]) -> bool:
    wanted = trial.facts["culprit"]
    if not wanted.startswith("/"):
        return wanted in finding["culprit"] or wanted in finding["object"]
    tiers = [tier for shape in trial.ask("show")["shapes"] for tier in shape["tiers"]]
    return finding["culprit"] == wanted or any(
        tier["name"] == finding["culprit"] and tier["cgroup"] == wanted for tier in tiers)


def judge_findings(trial: Trial) -> str:
    answer = trial.ask("why", *trial.facts.get("ask", "").split())
    if answer is None:
        return "no answer"
    findings = answer["findings"]
    if not findings:
        return RIGHT if trial.is_healthy or "or_none" in trial.facts else "none"
    if trial.is_healthy and any(finding["cause"] == "lock" for finding in findings):
        return "lock"
    first = findings[0]
    if trial.is_healthy or first["cause"] not in trial.facts["cause"].split("|"):
        return str(first["cause"])
    if not blames(trial, first):
        return "wrong culprit"
    if trial.facts.get("says", "") not in first["evidence"]:
        return "no evidence"
    if len(findings) > int(trial.facts.get("findings", len(findings))):
        return f"{len(findings)} findings"
    return RIGHT


def judge_clusters(trial: Trial) -> str:
    """The requests fall into the fast and the slow, and nine tenths of the slow are together."""
    slow = int(trial.facts["clusters"])
    clusters = [c for c in trial.ask("clusters")["clusters"] if c["path"].startswith("load>")]
    if len(clusters) != (2 if slow else 1):
        return f"{len(clusters)} clusters"
    found = max(clusters, key=lambda cluster: int(cluster["p50_ns"]))["count"]
    return RIGHT if not slow or abs(found - slow) <= slow / 10 else f"{found} of {slow} slow"


def judge_view(trial: Trial) -> str:
    """The view's tail is on the same side of the gauge's bound as the latest requests are."""
    rows = [dict(word.split("=", 1) for word in line.split())
            for line in trial.capture.with_suffix(".view").read_text().splitlines()]
    # A client that is started again is a new tier, and so has a shape of its own.
    row = max(rows, key=lambda row: int(row.get("recent_count", row["count"])))
    ms = int(row.get("recent_p99_ns", row["p99_ns"])) / 1e6
    bound = float(trial.facts["gauge"].split()[1])
    return RIGHT if (ms < bound) == trial.is_healthy else f"p99 {ms:.1f} ms"


def judge(trial: Trial) -> str:
    if "staged" not in trial.facts:
        return VOID
    value, bound, what = trial.facts["gauge"].split(maxsplit=2)
    if (float(value) < float(bound)) != trial.is_healthy:
        print(f"{trial.capture}: {value} {what} is on the wrong side of {bound}", file=sys.stderr)
        return VOID
    if trial.is_healthy and int(trial.facts.get("idle_percent", 100)) < LEAST_IDLE_PERCENT:
        print(f"{trial.capture}: the CPUs were too busy for a control", file=sys.stderr)
        return VOID
    if "clusters" in trial.facts:
        return judge_clusters(trial)
    return judge_view(trial) if "view" in trial.facts else judge_findings(trial)


def read_facts(path: Path) -> dict[str, str]:
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(line.split("=", 1) for line in lines)


def judge_case(reader: str, suffix: str, folder: Path) -> tuple[dict[str, str], str]:
    """The verdict on each trial, and what the fault should be called."""
    control = read_facts(folder / "control.facts")
    return {name: judge(Trial(reader, folder / f"{name}.{suffix}",
                              read_facts(folder / f"{name}.facts")))
            for name in control.get("trials", "control").split()}, control.get("cause", "-")


def print_row(case: str, wanted: str, cells: list[str]) -> None:
    print(f"{case:19} {wanted:14}", *(f"{cell:14}" for cell in cells[:-1]), cells[-1], flush=True)


def meets_limits(faults: list[str], controls: list[str]) -> bool:
    right = faults.count(RIGHT)
    wrong = len(faults) - right - faults.count("none")
    alarms = len(controls) - controls.count(RIGHT)
    print(f"Of {len(faults)} faults, {right} are right and {wrong} wrong.",
          f"Of {len(controls)} controls, {alarms} have a finding.")
    return len(faults) < WHOLE_TABLE or (100 * right >= LEAST_RIGHT * len(faults) and
                                         100 * wrong <= MOST_WRONG * len(faults) and
                                         100 * alarms <= MOST_ALARMS * len(controls))


def main() -> int:
    reader, suffix, *folders = sys.argv[1:]
    voids = 0
    broken = []
    by_trial: dict[str, list[str]] = {name: [] for name in TRIALS}

    print_row("CAUSES", "wanted", list(TRIALS))
    for folder in map(Path, folders):
        verdicts, wanted = judge_case(reader, suffix, folder)
        print_row(folder.name, wanted, [verdicts.get(name, "-") for name in TRIALS])
        for name, verdict in verdicts.items():
            by_trial[name] += [verdict] if verdict != VOID else []
        voids += list(verdicts.values()).count(VOID)
        if ("lock" in (verdicts.get("control"), verdicts.get("noisy")) or
                (folder.name in HELD and verdicts.get("fault") not in (RIGHT, VOID))):
            broken.append(folder.name)
    print_row("right", "", [f"{got.count(RIGHT)} of {len(got)}" for got in by_trial.values()])
    is_good = meets_limits(by_trial["fault"] + by_trial["half"],
                           by_trial["control"] + by_trial["noisy"])
    if voids:
        print(f"{voids} trials were not staged as meant, and are not counted")
    if broken:
        print("These must be right, and are not:", *broken)
    return 1 if voids or broken or not is_good else 0


if __name__ == "__main__":
    sys.exit(main())
