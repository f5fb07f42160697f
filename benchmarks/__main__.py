"""Each path beside its peer, alternating the two: python -m benchmarks [ROW...] [--json]"""

import argparse
import json
import statistics
import sys
from contextlib import ExitStack, redirect_stdout

from benchmarks import batched, learning, link, release, study, updates, vision
from evadebench_proto.module import this_platform

ROWS = {}
for group in (release, study, updates, link, batched, vision, learning):
    ROWS |= group.ROWS


def measure(name):
    """A row builds timers, ours first. Each call of one returns seconds for one unit of work."""
    build, floor, goal, rounds = ROWS[name]
    with ExitStack() as stack, redirect_stdout(sys.stderr):
        timers = build(stack)
        samples = {who: [] for who in timers}
        for _ in range(rounds):
            for who, timer in timers.items():
                samples[who].append(1000 * timer())
    times = {
        who: {"median_ms": statistics.median(some), "least_ms": min(some), "most_ms": max(some)}
        for who, some in samples.items()
    }
    ours, *peers = (one["median_ms"] for one in times.values())
    return {"row": name, "times": times, "ratio": min(peers) / ours, "floor": floor, "goal": goal}


def describe(row):
    ratio = row["ratio"]
    if ratio >= row["goal"]:
        verdict = "goal"
    elif ratio >= row["floor"]:
        verdict = "floor"
    else:
        verdict = "SHORT"
    times = "; ".join(
        "{} {median_ms:.5g} ms ({least_ms:.5g} to {most_ms:.5g})".format(who, **one)
        for who, one in row["times"].items()
    )
    return f"{row['row']:<16}{ratio:6.1f}x  {verdict:<6}({row['floor']}, {row['goal']})  {times}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - ROWS.keys():
        parser.error(f"no row {unknown.pop()}; choose from {', '.join(ROWS)}")
    rows = []
    for name in arguments.rows or ROWS:
        rows.append(measure(name))
        print(describe(rows[-1]), file=sys.stderr if arguments.json else sys.stdout, flush=True)
    if arguments.json:
        print(json.dumps({"platform": this_platform(), "rows": rows}, indent=2))


if __name__ == "__main__":
    main()
