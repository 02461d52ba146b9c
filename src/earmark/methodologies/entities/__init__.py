"""Whether times, prices, phones, dates, other numbers and a user's terms came through, by value and at their place."""

from earmark.methodologies.entities.tally import KINDS, VERSION, Tally, holds_number, judge

__all__ = ["KINDS", "VERSION", "Tally", "holds_number", "judge"]
