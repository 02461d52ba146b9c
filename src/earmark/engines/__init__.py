"""Engines: one module per provider, imported only when a study names its kind."""
