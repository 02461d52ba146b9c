"""Erasing what has been forgotten from every place where a workspace keeps it."""
