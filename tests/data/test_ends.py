import numpy as np
import pandas as pd

import hyperbranch as hb
from hyperbranch.data.ends import Ends
from hyperbranch.data.ids import objects


def test_ends_give_back_their_rows_and_forget_the_ids_of_dropped_ones():
    sources, targets = objects(["a", 7, ("x", 1), "a"]), objects(["b", "a", 7, "7"])
    ends = Ends.of(sources, targets)
    assert ends.columns.tolist() == [list(sources), list(targets)]
    assert set(ends.keep(np.array([0, 1])).used) == {"a", "b", 7}


def test_a_kind_keeps_its_own_spelling_of_a_number_that_the_other_kind_has_too():
    graph = hb.read_graph(pd.DataFrame({"user": [1, 2], "item": [2.0, 3.0]}), bipartite=True)
    assert graph.ids.tolist() == ["item:2.0", "item:3.0", "user:1", "user:2"]


def test_no_node_comes_from_a_dropped_row_or_from_another_column(tmp_path):
    rows = ["source\ttarget\trelation", "a\tb\tbinds", "b\tc\tbinds", "d\t#N/A\tbinds", "c\ta\te"]
    (path := tmp_path / "edges.tsv").write_text("\n".join(rows))
    assert hb.read_graph(path).ids.tolist() == ["a", "b", "c"]
