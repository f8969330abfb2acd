"""The `evalplatform` command, in a process that is killed outright when training reaches DOOMED_AT_STEP."""

import os
import signal

import django

from evalplatform.cli import main

if __name__ == "__main__":
    django.setup()
    from evalplatform.modelling.curves import CurveRecorder

    record = CurveRecorder.__call__

    def record_or_die(recorder, progress):
        record(recorder, progress)
        if progress.step == int(os.environ["DOOMED_AT_STEP"]):
            os.kill(os.getpid(), signal.SIGKILL)

    CurveRecorder.__call__ = record_or_die
    main()
