"""Frozen, named ways to score, and the detectors that flag clips."""

from earmark.methodologies.alignment import Counts
from earmark.methodologies.catalogue import load
from earmark.methodologies.methodology import Methodology
from earmark.methodologies.recipe import DEFAULT, RULES, Recipe, resolve

__all__ = ["DEFAULT", "RULES", "Counts", "Methodology", "Recipe", "load", "resolve"]
