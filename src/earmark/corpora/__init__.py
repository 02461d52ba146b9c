"""Corpora: one module per layout, and the seeded selection of their clips."""
