"""Generators of definitions (August et al., 2022, section 4)."""
