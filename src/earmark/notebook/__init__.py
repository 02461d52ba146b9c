"""The part of the Python API that works on whole results: `load`, `score_table` and `evaluate`."""
