"""Conditions: deterministic changes to a clip's audio, one module per kind."""
