"""`expand`: the nodes that belong with a list, and how far to trust them."""

import logging
import os
from typing import Any, Unpack

import pandas as pd

from hyperbranch.analysis.lists.candidates import Expander
from hyperbranch.analysis.lists.subnetworks import write_subnetwork
from hyperbranch.errors import InputError
from hyperbranch.io.atomic import format_suffix
from hyperbranch.io.inputs import read_labelling
from hyperbranch.io.lists import read_lists
from hyperbranch.io.outputs import ANALYSES, check_output_path, is_figure
from hyperbranch.io.read import read_inputs
from hyperbranch.io.sources.read import named_networks
from hyperbranch.io.write import write_table
from hyperbranch.options import ExpandOptions, takes
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.runtime.parallel import spread
from hyperbranch.runtime.progress import track
from hyperbranch.tasks.top import Top, check_room, count_top

log = logging.getLogger(__name__)


@takes(ExpandOptions, weights=None)
def expand(
    graph: Any,
    lists: Any,
    *,
    top: Top = 50,
    taxonomy: Any = None,
    annotations: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    device: str = "cpu",
    output: str | os.PathLike[str] | None = None,
    **options: Unpack[ExpandOptions],
) -> pd.DataFrame:
    """Rank the nodes that belong with each list, such as more genes like the hits of a screen.

    The columns are `list node score rank support degree list_ap chance_ap`. `list_ap` is the
    average precision on held-out members, and `chance_ap` is what random lists of the same degrees
    get. Both are NaN for a list of under 5 known nodes.

    Args:
        graph: The network: a file, or anything else that `read_graph` takes.
        lists: The names of one list, a mapping from names to lists, a table of `list node` or of
            results with p-values, or a file with one of those or in GMT format.
        top: The number of new nodes for each list, or "all".
        taxonomy: An OBO file, or a table of `child parent [name]`, for the `annotations`.
        annotations: The nodes' labels, to learn from: a GAF or GMT file, or `node label`.
        seed: The seed of every random draw.
        jobs: The number of threads. The default is all cores.
        device: Where the sequence model runs: "cpu", "cuda" or "cuda:N".
        output: A file to write as well: a table, a .graphml network, an .html page, or a drawing
            as .svg, .pdf or .png. Or else an empty Matplotlib figure, to draw in.
    """
    count_top(top, 1)
    networks = [network for _, network in named_networks(options["networks"])]
    given = [graph, lists, taxonomy, annotations, *networks, *options.values()]
    check_output_path(output, ANALYSES, given)
    graph, *labelling = read_inputs(graph, taxonomy, annotations, options, device=device, jobs=jobs)
    has_labels = taxonomy is not None or annotations is not None
    problem = read_labelling(graph, *labelling) if has_labels else None
    graph = graph if problem is None else problem.graph
    node_lists = read_lists(lists, graph, options["max_p"])
    for node_list in node_lists:
        if len(node_list.nodes) == graph.n_nodes:
            raise InputError(f"the list {node_list.name} holds every node, so none is left to rank")
    count = count_top(top, graph.n_nodes)
    check_room(count * len(node_lists))

    expander = Expander(graph, problem, count, seed)
    expansions = []
    with limited_threads(1):  # the lists share the threads, and no sum depends on their number
        results = spread(Expander.expand, expander, node_lists, jobs=jobs)
        for expansion in track(results, "Expanding", len(node_lists)):
            for level, sentence in expansion.remarks:
                log.log(level, "%s: %s", expansion.members.name, sentence)
            expansions.append(expansion)
    table = pd.concat([each.table for each in expansions], ignore_index=True).infer_objects()
    if output is None:
        return table
    if is_figure(output) or format_suffix(output) == ".html":
        from hyperbranch.report.lists_page import write_lists_page

        write_lists_page(output, table, expansions, graph, problem)
    elif format_suffix(output) == ".graphml":
        write_subnetwork(output, table, expansions, graph)
    else:
        write_table(table, output)
    return table
