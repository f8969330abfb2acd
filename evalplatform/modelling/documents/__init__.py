"""Document simplification: importing aligned documents, aligning others, and reading the results."""
