"""Frozen, named ways to score, and the detectors that flag clips."""

from earmark.methodologies.catalogue import load
from earmark.methodologies.methodology import Counts, Methodology
from earmark.methodologies.recipe import DEFAULT, RULES, Recipe, resolve

__all__ = ["DEFAULT", "RULES", "Counts", "Methodology", "Recipe", "load", "resolve"]
