"""Transcripts and results that come from outside a study."""
