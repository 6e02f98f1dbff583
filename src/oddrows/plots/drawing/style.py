"""The colours and sizes that all plots share."""

from typing import Any

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
PINK, SKY, RED = "#CC79A7", "#56B4E9", "#D55E00"
INK, GREY, PALE = "#262626", "#6B6B6B", "#C3CCD4"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INK)
# Not blue or red, which mark ordinary and flagged rows.
_COMPONENT_COLOURS = (GREEN, PINK, ORANGE, SKY, INK)

#: Keyword arguments that say how matplotlib is to draw something.
Style = dict[str, Any]

INCHES = (8.0, 4.8)
SMALL = 8.5


def colour_of(role: str | int) -> str:
    """The colour for a `Curve`'s role: the fit, noise, or the number of a component."""
    if isinstance(role, str):
        return ORANGE if role == "noise" else BLUE
    return _COMPONENT_COLOURS[role % len(_COMPONENT_COLOURS)]
