"""Agreement, tests, mixed models and power. Nothing here knows about Django or about files."""
