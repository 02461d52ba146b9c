"""Turning references and hypotheses into counts for each clip and figures for each run."""
