"""The colours that all pages and figures share."""

PALETTE = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#222222", "#D9CB1E"]
"""Okabe and Ito's colours, which colour-blind readers can tell apart. The yellow is darkened."""
GREY = "#A9B0BA"
NEGATIVE, POSITIVE = PALETTE[1], PALETTE[0]

OTHER = -1
"""The group of whatever gets no colour of its own."""


def group_colour(group: int) -> str:
    return GREY if group == OTHER else PALETTE[group]
