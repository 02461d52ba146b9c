"""Scoring stored hypotheses again: those of the workspace, of a git revision, of an MLflow run or of a file."""
