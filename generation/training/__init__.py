"""One trainer for every model: validation, checkpoints, resuming and random search."""
