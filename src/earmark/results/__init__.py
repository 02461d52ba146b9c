"""Scored results: opening, keeping, comparing and scoring them again."""
