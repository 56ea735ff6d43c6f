"""What a fit tells its user: its scores, and whether it beats the simple rivals."""

import logging
from dataclasses import dataclass

import pandas as pd
import tomli_w

from hyperbranch.errors import option
from hyperbranch.selection.comparison import Outcome, outcome
from hyperbranch.tasks.fitted import AnyFitted
from hyperbranch.tasks.plan import Lineup

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """The model against another method, by one held-out measure."""

    measure: str
    score: float
    interval: tuple[float, float]
    """The 95% interval of the model's score."""
    rival: str
    rival_score: float
    outcome: Outcome
    """The verdict of the paired test."""


def compare(fitted: AnyFitted, rivals: tuple[str, ...]) -> list[Comparison]:
    """The model against the best of these methods, by each measure that was held out."""
    if not fitted.scores:
        return []
    (method, own), *others = fitted.scores.items()
    found = []
    for measure in fitted.measures:
        scores = {name: row[measure] for name, row in others if name in rivals and measure in row}
        if scores and measure in own:
            best, score = max(scores, key=scores.__getitem__), own[measure]
            margin = fitted.margins[method][measure]
            interval = max(score - margin, 0.0), min(score + margin, 1.0)
            result = outcome(score - scores[best], fitted.margins[best][measure])
            found.append(Comparison(measure, score, interval, best, scores[best], result))
    return found


def verdict(fitted: AnyFitted, lineup: Lineup) -> str:
    """One sentence on whether the model beats the best simple rival, or "" without scores."""
    parts = [
        f"{each.outcome} {'it' if at else 'the best simple rival'} by {each.measure} "
        f"({each.score:.3f}, with a 95% interval of {each.interval[0]:.3f} to "
        f"{each.interval[1]:.3f}, against {each.rival_score:.3f} for {each.rival})"
        for at, each in enumerate(compare(fitted, lineup.rivals))
    ]
    return f"The model {', and '.join(parts)}." if parts else ""


def warning(fitted: AnyFitted, lineup: Lineup) -> str:
    """What to say first of a model that has learned nothing, and otherwise ""."""
    against = compare(fitted, (lineup.trivial,) if lineup.trivial else ())
    flat = [question for question, rule in fitted.rules.items() if not rule.informative]
    sentences = []
    if against and all(each.outcome != "beats" for each in against):
        sentences.append(
            f"The model does not beat the trivial rival, {lineup.trivial}, on held-out data. "
            "Do not rely on its predictions."
        )
    if flat:
        which = "" if len(flat) == len(fitted.rules) else f" That holds for: {', '.join(flat)}."
        sentences.append(
            f"{'Some' if which else 'The'} probabilities are only the base rate, "
            f"as the scores foretold held-out data no better than that.{which}"
        )
    return " ".join(sentences)


def describe_fit(fitted: AnyFitted, lineup: Lineup, method: str, seed: int) -> None:
    if sentence := warning(fitted, lineup):
        log.warning("%s", sentence)
    if fitted.scores:
        table = score_table(fitted).set_index("method").rename_axis(None)
        text = table.to_string(float_format="{:.3f}".format, na_rep="-")
        log.info("Scores on %s:\n%s", fitted.held_out, text)
    if fitted.source_gains:
        table = source_table(fitted).set_index("source").rename_axis(None)
        text = table.to_string(float_format="{:+.3f}".format, na_rep="no weight")
        log.info("What each source adds to all the others, on held-out data:\n%s", text)
    log.info("Predicting with %s.", fitted.choice)
    for sentence in filter(None, [verdict(fitted, lineup), *fitted.caveats]):
        log.info("%s", sentence)
    log.debug("%s", config_text(fitted, method, seed))


def config_text(fitted: AnyFitted, method: str, seed: int) -> str:
    """The TOML file that repeats a fit."""
    choices = f"{option('method', method)} {option('seed', seed)}"
    heading = f"# To repeat this fit, use {choices} and this config:"
    return f"{heading}\n{tomli_w.dumps(fitted.config)}"


def score_table(fitted: AnyFitted) -> pd.DataFrame:
    rows = [{"method": method, **scores} for method, scores in fitted.scores.items()]
    return pd.DataFrame(rows) if rows else pd.DataFrame({"method": []})


def source_table(fitted: AnyFitted) -> pd.DataFrame:
    gains = fitted.source_gains
    measures = sorted({measure for each in gains.values() for measure in each}, reverse=True)
    measures = measures or fitted.measures
    rows = [{"source": source, **each} for source, each in gains.items()]
    return pd.DataFrame(rows, columns=["source", *measures])
