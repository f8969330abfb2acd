class Refusal(Exception):
    """An action that cannot be done. The message is for the user, and names the cause."""
