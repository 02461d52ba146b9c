"""Methodology v3: two texts agree where they can spell the same speech.

Digits, signs and abbreviations expand into lattices of spoken readings on both sides. Spelled-out words never turn
into numbers. The errors are the fewest word edits between any reading of one side and any reading of the other.
"""
