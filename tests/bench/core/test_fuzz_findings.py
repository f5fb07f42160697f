"""What `benchmarks.fuzz` has found."""

import evadebench
from evadebench.core.result import Tally
from evadebench.core.tick import Tick
from evadebench_proto.bench_pb2 import WorldState
from evadebench_proto.journal_pb2 import TickReport


def test_an_ending_with_half_its_figures_still_has_a_verdict(recorded):
    with evadebench.load(recorded[0]) as recording:
        tally = Tally(recording.header)
    tally.tick(
        Tick(WorldState(ending={"outcome": "hit", "figures": {"miss_distance_m": 1}}), TickReport())
    )
    assert tally.result().verdict.startswith("Hit")
