"""A history of any length in bounded memory. The decision module's tracks need it too."""

from evadebench_decision.thinned import Thinned

__all__ = ["Thinned"]
