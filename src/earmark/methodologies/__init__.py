"""Frozen, named ways to score, and the detectors that flag clips."""

from earmark.methodologies.alignment import Counts
from earmark.methodologies.catalogue import load
from earmark.methodologies.definition import DEFAULT, RAW, RULES, Definition, definition_of, resolve
from earmark.methodologies.methodology import Methodology

__all__ = ["DEFAULT", "RAW", "RULES", "Counts", "Definition", "Methodology", "definition_of", "load", "resolve"]
