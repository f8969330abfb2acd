import subprocess
import sys

WORKER = """
import signal, time
import django
django.setup()
from evalplatform.jobs.run import Stopped
from evalplatform.jobs.stopping import stop_at_once_on_signals

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

stop_at_once_on_signals()
try:
    Finalised()
    time.sleep(20)
    print("went on")
except Stopped:
    signal.raise_signal(signal.SIGTERM)
    time.sleep(0.2)
    print("cleaned up")
"""


def test_a_signal_during_a_finaliser_stops_the_worker_and_nothing_interrupts_its_cleaning_up(tmp_path):
    environment = {"EVALPLATFORM_HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "evalplatform.settings"}
    run = subprocess.run([sys.executable, "-c", WORKER], capture_output=True, text=True, env=environment)
    assert (run.stdout, run.stderr) == ("cleaned up\n", "")
