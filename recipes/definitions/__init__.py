"""Trains and runs every definition method of August et al. (2022)."""
