"""Providers' own replies. Each module has pure functions of the parsed JSON, which the engines' adapters use too.

`recognizes(reply)` says whether an object has the provider's shape. `segments(reply)` returns what was heard, with a
segment for every channel that was transcribed, or raises `Failed`. A malformed reply raises a built-in error.
"""
