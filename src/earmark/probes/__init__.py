"""Memorization probes: does an engine write what it remembers instead of what it hears?"""
