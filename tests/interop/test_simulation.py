"""The simulation passes, and fails if either of the two promises is taken out of the gateway."""

import pytest

from tests.mcp.rig import Rig
from tests.mcp.simulation import BrokenPromise, Simulation

SENDS_AT_ONCE = """
from pfc.mcp.upstream import StdioUpstream
async def room(self): pass
async def dispatch(self, request, departure): departure.leave(); self.send(request)
StdioUpstream.room, StdioUpstream.dispatch = room, dispatch
"""
KEEPS_NO_BACKLOG = """
from concurrent.futures import Future
from pfc.gateway.backlog import Backlog
Backlog.add = lambda self, outcome: Future()
"""


def test_no_dead_call_runs_and_no_outcome_is_lost(tmp_path):
    with Rig(tmp_path) as rig:
        simulation = Simulation(rig, seed=1)
        simulation.run()
        assert simulation.dead
        assert simulation.effects()


@pytest.mark.parametrize(
    ("sabotage", "episode", "fault"),
    [
        (SENDS_AT_ONCE, ("stall", "time_out"), "A dead call ran"),
        (KEEPS_NO_BACKLOG, ("full_disk", "survive"), "An outcome was lost"),
    ],
    ids=["dead calls", "lost outcomes"],
)
def test_it_notices_a_broken_promise(tmp_path, sabotage, episode, fault):
    with Rig(tmp_path) as rig, pytest.raises(BrokenPromise, match=fault):
        Simulation(rig, 1, sabotage, patience=2).run([episode] * 4)
