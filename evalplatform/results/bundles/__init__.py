"""A study in one zip file: its form, items and pseudonymised ratings, with the results that they give."""
