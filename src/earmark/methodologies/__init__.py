"""Frozen, named ways to score, and the detectors that flag clips."""

from earmark.methodologies.catalogue import DEFAULT, NAMES, check_name, load
from earmark.methodologies.methodology import Counts, Methodology

__all__ = ["DEFAULT", "NAMES", "Counts", "Methodology", "check_name", "load"]
