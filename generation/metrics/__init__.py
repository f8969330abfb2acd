"""Automatic measures of generated text, each with a signature that says how it was computed."""
