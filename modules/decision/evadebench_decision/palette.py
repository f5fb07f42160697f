"""The colours of every picture: Okabe and Ito's set, which colour-blind readers can tell apart."""

BLUE = "#0072B2"
VERMILION = "#D55E00"
ORANGE = "#E69F00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
GREY = "#777777"
CYCLE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, GREY)


def on_dark(colour: str) -> str:
    """Return what stands for a `colour` (#RRGGBB) on a dark background, where blue is too dim."""
    return SKY if colour == BLUE else colour
