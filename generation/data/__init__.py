"""Builds the definition dataset, its support documents and the style corpus from plain text."""
