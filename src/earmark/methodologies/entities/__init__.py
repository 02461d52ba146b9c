"""Checks whether a hypothesis has the reference's times, prices, phones, dates, other numbers and terms in place."""

from earmark.methodologies.entities.tally import KINDS, VERSION, Tally, holds_number, judge

__all__ = ["KINDS", "VERSION", "Tally", "holds_number", "judge"]
