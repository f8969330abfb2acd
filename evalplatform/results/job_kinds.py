from typing import Any

from evalplatform.jobs.kinds import job_kind
from evalplatform.jobs.run import JobRun


@job_kind("fit-models")
def fit_models(run: JobRun) -> dict[str, Any]:
    # SciPy is slow to import, and every process loads the kinds of job.
    from evalplatform.results import fits

    return fits.fit_models(run)
