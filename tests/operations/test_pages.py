import json
import socket
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from evalplatform.accounts.models import User
from evalplatform.crowd import ledger
from evalplatform.crowd.admission import admit
from evalplatform.errors import Refusal
from evalplatform.exports.actions import export_dataset
from evalplatform.jobs.models import Worker
from evalplatform.jobs.recovery import report_alive
from evalplatform.studies.exclusions import exclude_rater
from evalplatform.studies.lifecycle import launch_study
from tests.factories import add_ratings, make_study


@pytest.fixture
def root(db, client_of):
    return client_of(User.objects.create_superuser("root"))


@pytest.fixture
def busy_server(project):
    report_alive("7@gpu-box", ["cpu", "gpu"])
    Worker.objects.create(name="8@lost-box", queue="gpu", heartbeat=timezone.now() - timedelta(hours=1))
    for state in ("queued", "queued", "running", "done"):
        project.jobs.create(kind="x", queue="gpu", state=state, title=f"A {state} job")
    project.jobs.create(kind="x", queue="cpu", state="failed", title="Broken", error="Out of <memory>")


def test_the_server_page_shows_workers_queues_and_failed_jobs(root, busy_server):
    page = root.get("/server/")
    assert [(q.name, q.workers, q.running, q.waiting) for q in page.context["queues"]] == [
        ("cpu", 1, 0, 0),
        ("gpu", 1, 1, 2),
    ]
    assert [(w.name, w.is_alive) for w in page.context["workers"]] == [
        ("7@gpu-box", True),
        ("8@lost-box", False),
    ]
    assert "Out of &lt;memory&gt;" in page.text and "A done job" not in page.text


def test_the_status_command_says_the_same_and_serves_as_a_health_check(busy_server):
    call_command("status", "--json", stdout=(printed := StringIO()))
    status = json.loads(printed.getvalue())
    assert (status["failed"], status["queues"][1]["waiting"]) == (1, 2)
    with pytest.raises(Refusal, match="No worker is alive on this machine"):
        call_command("status", "--worker-here")
    report_alive(f"9@{socket.gethostname()}", ["cpu"])
    call_command("status", "--worker-here", stdout=StringIO())


def test_the_server_page_makes_a_reset_link(root, researcher, client):
    link = root.post("/server/", {"username": "researcher"}).context["link"]
    assert "<strong>researcher</strong>" in client.get(link, follow=True).text


def test_the_audit_log_has_launches_exclusions_payments_and_exports_of_its_own_project(
    project, admin, outsider, client_of
):
    make_study(outsider.memberships.get().project, name="Theirs")
    study, client = make_study(project, launch=False), client_of(admin)
    launch_study(study, admin)
    exclude_rater(add_ratings(study, "anna", lambda item: {"fluency": 1}), "Too fast.", admin)
    recruitment = study.recruitments.create(channel="link", name="Class", reward=2)
    entry = ledger.reward_entry(admit(recruitment, "someone").submission)
    entry.save()
    ledger.mark_paid(recruitment, [entry.pk], admin)
    client.get(f"{study.get_absolute_url()}export/ratings.csv")
    client.get(reverse("exports:dataset-table", args=[project.slug, study.dataset_id, "outputs", "csv"]))
    export_dataset(outsider.memberships.get().project.datasets.get(), "outputs")

    dataset_export, *events = client.get("/p/plain-words/audit/").context["page"]
    assert [event.text.split()[0] for event in events] == ["Exported", "Paid", "Excluded", "Launched"]
    assert (dataset_export.text, dataset_export.actor) == ("Exported the outputs.", admin)
    assert dataset_export.dataset == study.dataset
    assert {event.actor for event in events} == {admin}
    assert len(client.get("/p/plain-words/audit/?q=too+FAST").context["page"]) == 1
