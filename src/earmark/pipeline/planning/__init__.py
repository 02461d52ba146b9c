"""The parts of the plan stage."""
