"""Pure functions that turn per-clip counts into figures: the common base, intervals and comparisons."""
