"""Tune the flare scripts for a whole suite: python -m benchmarks.suite_scripts SUITE

It prints the lines for the suite's [settings].
"""

import sys

from evadebench_configs.writing import as_toml
from evadebench_decision.flares.tuning import tune_for_suite
from evadebench_decision.suites import load_suite

if __name__ == "__main__":
    for script, tuning in tune_for_suite(load_suite(sys.argv[1]), runs=40, generations=7).items():
        print(f"{script} = {as_toml(tuning)}")
