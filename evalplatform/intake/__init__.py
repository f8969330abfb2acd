"""Every file reader. Nothing here knows about Django or the rest of the platform."""
