import threading

from evalplatform.celery import app
from evalplatform.jobs.actions import TASK_NAME
from evalplatform.jobs.runner import run_job

busy = threading.Lock()


@app.task(name=TASK_NAME)
def run_job_task(job_id: int) -> None:
    with busy:
        run_job(job_id)
