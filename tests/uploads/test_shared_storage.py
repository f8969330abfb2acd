"""A web server and a worker that share only the database and a bucket."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from evalplatform.corpus.models import Output
from evalplatform.uploads import actions
from evalplatform.uploads.options import UploadOptions
from tests.jobs.test_bucket import bucket, endpoint, on_machine  # noqa: F401
from tests.uploads.helpers import OUTPUTS

pytestmark = pytest.mark.once


def test_a_worker_on_another_machine_imports_and_lists_bad_rows(
    request, project, researcher, client_of, run_jobs, monkeypatch
):
    move_to, stored = request.getfixturevalue("on_machine"), request.getfixturevalue("bucket").objects
    monkeypatch.setattr(actions, "LARGEST_WITHOUT_JOB", 0)
    move_to("web")
    for text in (OUTPUTS + "3,,A,,\n", OUTPUTS):
        files = [SimpleUploadedFile("f.csv", text.encode())]
        actions.start_upload(actions.receive_upload(project, files, UploadOptions()), store=True)

    move_to("worker")
    run_jobs()

    move_to("web")
    refused = project.uploads.get(batch=None)
    listed = client_of(researcher).get(reverse("uploads:rows", args=[project.slug, refused.pk, "bad"]))
    assert b"f.csv,6," in b"".join(listed.streaming_content) and Output.objects.count() == 4
    actions.discard_upload(refused)
    assert not [each.key for each in stored.all() if "/files/" in each.key]
