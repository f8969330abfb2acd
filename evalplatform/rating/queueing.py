"""One submission of a study at a time in each web process.

The database's lock is what keeps assignment exact. This queue only spares the thread that holds that lock
from competing with its siblings for the interpreter.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

_LOCKS = tuple(Lock() for _ in range(64))
# Past this, something is stuck, and the database's own timeout should decide.
_LONGEST_WAIT_SECONDS = 5


@contextmanager
def in_turn(study_id: int) -> Iterator[None]:
    lock = _LOCKS[study_id % len(_LOCKS)]
    is_held = lock.acquire(timeout=_LONGEST_WAIT_SECONDS)
    try:
        yield
    finally:
        if is_held:
            lock.release()
