"""Trains and scores the second paper's systems on Wiki-auto and Cochrane-auto."""
