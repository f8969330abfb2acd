"""Errors whose messages are written for the researcher who started the work."""


class GenerationError(Exception):
    """Generation, training or scoring cannot go on; the message says why."""


class SettingsError(GenerationError, ValueError):
    """An unknown name, or settings that are invalid or contradict each other."""


class ModelUnavailableError(GenerationError):
    """A model is missing, untrained, or of the wrong kind for its role."""


class SourceError(GenerationError):
    """One source cannot be processed. The others in its batch are unaffected."""


def is_out_of_memory(error: BaseException) -> bool:
    """Recognise CUDA's and the CPU allocator's failures without importing torch."""
    if isinstance(error, MemoryError):
        return True
    message = str(error).lower()
    return isinstance(error, RuntimeError) and (
        "out of memory" in message or "can't allocate memory" in message
    )
