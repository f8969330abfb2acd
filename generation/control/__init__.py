"""Control over how complex a definition is (August et al., 2022, section 5)."""
