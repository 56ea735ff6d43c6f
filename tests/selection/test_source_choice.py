from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

import hyperbranch as hb
from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.sources import Source
from hyperbranch.selection.comparison import Estimate
from hyperbranch.selection.sources import Assessment, drop_useless_sources
from hyperbranch.training.run import Run

TOLD = {"s0": {"a"}, "s1": {"a", "b"}, "s2": {"c"}}
"""What each source tells. The others tell nothing."""


@pytest.mark.parametrize("count", [3, 20])
def test_sources_that_add_stay_and_the_work_grows_with_their_number(count):
    sources = tuple(Source(f"s{at}", "network", csr_array((2, 2))) for at in range(count))
    problem, read = LinkProblem(replace(hb.read_graph([("x", "y")]), sources=sources), None), []

    def assess(tried, run):
        read.extend(tried.graph.sources)
        facts = len(set().union(*(TOLD.get(each.name, ()) for each in tried.graph.sources)))
        return Assessment(Estimate.of_mean(np.full(30, facts), np.arange(30)), {"facts": facts})

    kept, gains = drop_useless_sources(problem, assess, Run())
    assert [each.name for each in kept.graph.sources] == ["s1", "s2"]
    assert gains == {each.name: {} for each in sources} | {"s1": {"facts": 2}, "s2": {"facts": 1}}
    assert len(read) <= 5 * count
