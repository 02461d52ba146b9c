"""From per-clip counts to figures: the common base, intervals, comparisons. Pure functions."""
