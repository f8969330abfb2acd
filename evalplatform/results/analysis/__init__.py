"""Ratings from a study or a file, and their statistics. Nothing here touches the database."""
