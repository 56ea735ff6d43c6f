"""What a fit tells its user: what was read, how the methods scored, and how to repeat it."""

import logging

import pandas as pd
import tomli_w

from hyperbranch.data.problems import Problem
from hyperbranch.tasks.fitted import Fitted

log = logging.getLogger(__name__)


def describe_input(problem: Problem) -> None:
    if log.isEnabledFor(logging.INFO):
        from hyperbranch.tasks.inspection import summarise

        log.info("%s\n", summarise(problem))


def describe_fit(fitted: Fitted, method: str, seed: int) -> None:
    if fitted.scores:
        table = score_table(fitted).set_index("method").rename_axis(None)
        text = table.to_string(float_format="{:.3f}".format, na_rep="-")
        log.info("Scores on %s:\n%s\n", fitted.held_out, text)
    log.info("Predicting with %s.", fitted.choice)
    if fitted.config:
        heading = f"# To repeat this fit, use --method {method} --seed {seed} and this --config:"
        log.info("%s\n%s", heading, tomli_w.dumps(fitted.config))


def score_table(fitted: Fitted) -> pd.DataFrame:
    rows = [{"method": method, **scores} for method, scores in fitted.scores.items()]
    return pd.DataFrame(rows) if rows else pd.DataFrame({"method": []})
