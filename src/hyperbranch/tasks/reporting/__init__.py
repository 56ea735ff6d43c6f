"""A fitted model as the report's page, and as its figures."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from plotly.graph_objects import Figure

from hyperbranch.io.atomic import check_writable, replacing
from hyperbranch.report.model_page import render
from hyperbranch.report.plots import draw
from hyperbranch.runtime.progress import quietly
from hyperbranch.tasks.reporting.gathering import gather

LARGEST = 14_000_000
"""In bytes. A larger page details fewer nodes."""
_DETAILED = {"classes": 20_000, "links": 4_000, "labels": 15_000}
_FEWEST = 50


def write_report(
    estimator: Any, path: str | os.PathLike[str], examples: Sequence[Any] = ()
) -> None:
    """`examples` are the ids of nodes to suggest. The page opens on the first."""
    check_writable(Path(path))
    detailed = min(_DETAILED[estimator.task], estimator.fitted.problem.graph.n_nodes)
    while True:
        with quietly():
            contents = gather(estimator, detailed, examples)
        page = render(contents, draw(contents)).encode()
        if len(page) <= LARGEST or detailed <= _FEWEST:
            break
        detailed = int(detailed * 0.7 * LARGEST / len(page))
    with replacing(path) as draft:
        draft.write_bytes(page)


def figures(estimator: Any) -> dict[str, Figure]:
    with quietly():
        return draw(gather(estimator, _FEWEST, ())).figures
