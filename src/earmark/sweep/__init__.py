"""The stages of a study: plan, prepare, transcribe, score."""
