from typing import Any

from evalplatform.errors import Refusal
from evalplatform.jobs.kinds import job_kind
from evalplatform.jobs.run import JobRun
from evalplatform.uploads.actions import check_upload, import_upload


@job_kind("upload")
def run_upload(run: JobRun) -> dict[str, Any]:
    upload = run.job.project.uploads.filter(pk=run.params["upload"], job=run.job).first()
    if upload is None:
        raise Refusal("The upload was discarded, or checked again since.")
    run.save_result(url=upload.get_absolute_url(), url_label="Open the upload")
    if upload.batch_id is None:
        store = run.params["store"]
        report = (
            import_upload(upload, run.progress, run.chunk) if store else check_upload(upload, run.progress)
        )
        run.log(report.describe())
        if store and not report.ok:
            raise Refusal(report.error or f"Nothing was imported: {report.bad_rows:,} rows have faults.")
    return {}
