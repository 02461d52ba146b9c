"""Checks whether a hypothesis has the reference's times, prices, phones, dates, other numbers and terms in place."""

from earmark.methodologies.entities.tally import KINDS, Tally, holds_number, judge
from earmark.methodologies.entities.versions import VERSION

__all__ = ["KINDS", "VERSION", "Tally", "holds_number", "judge"]
