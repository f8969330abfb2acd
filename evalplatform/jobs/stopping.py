"""How a worker stops when it is told to."""

import signal
import sys
from types import FrameType

from celery.exceptions import WorkerTerminate

from evalplatform.jobs.run import Stopped

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
_REPEAT_SECONDS = 0.05


class _Terminated(Stopped, WorkerTerminate):
    """Both the job runner and Celery take it as the order to stop."""


def stop_at_once_on_signals(**details: object) -> None:
    """Celery would finish the job first, which can take hours. Jobs resume, so hand it back instead."""
    sys.unraisablehook = _repeat_a_lost_order
    for number in _SIGNALS:
        signal.signal(number, _stop)


def _stop(received: int, frame: FrameType | None) -> None:
    if frame and frame.f_code is _repeat_a_lost_order.__code__:
        return  # It would be lost here for good, and the timer fires again.
    signal.setitimer(signal.ITIMER_REAL, 0)
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise _Terminated(0)


def _repeat_a_lost_order(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised while a finaliser runs, and a signal can come at any time."""
    if isinstance(unraisable.exc_value, _Terminated):
        stop_at_once_on_signals()
        signal.setitimer(signal.ITIMER_REAL, _REPEAT_SECONDS, _REPEAT_SECONDS)
    else:
        sys.__unraisablehook__(unraisable)
