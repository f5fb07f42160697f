"""The colours of every picture: Okabe and Ito's set, which colour-blind readers can tell apart."""

BLUE, VERMILION, ORANGE, GREEN = "#0072B2", "#D55E00", "#E69F00", "#009E73"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#777777"
CYCLE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, GREY)
LEAST_SHOWN_SCORE = 0.1  # of a box

_KINDS = {
    "aircraft": BLUE,
    "missile": VERMILION,
    "flare": ORANGE,
    "target": BLUE,
    "interceptor": VERMILION,
    "defender": GREEN,
}


def colour_of(kind: str, on_dark: bool = False) -> str:
    """Return the colour of a kind of body."""
    colour = _KINDS.get(kind, PURPLE)
    return SKY if on_dark and colour == BLUE else colour


def series_colour(label: str, on_dark: bool = False) -> str:
    """Return the colour of a series: its body's, if it is labelled as one."""
    return colour_of(label if label in _KINDS else "aircraft", on_dark)
