"""The colours of every picture: Okabe and Ito's set, which colour-blind readers can tell apart."""

BLUE, VERMILION, ORANGE, GREEN = "#0072B2", "#D55E00", "#E69F00", "#009E73"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#777777"
CYCLE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, GREY)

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
