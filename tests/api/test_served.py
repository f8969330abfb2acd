"""The API over real HTTP, on this test's own server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from evalplatform.api.schema import build_schema
from evalplatform.corpus.models import Output, Score, SystemScore
from evalplatform.jobs import actions as job_actions
from evalplatform.jobs.models import Job
from evalplatform.studies.models import Study
from tests.factories import add_ratings, make_study
from tests.uploads.helpers import OUTPUTS, send

SCRIPT = Path(__file__).parents[2] / "docs/researchers/study_by_api.py"
# More finds more: SCHEMATHESIS_EXAMPLES=200 pytest tests/api -k schemathesis
EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "5")
# Without values that exist, nearly every request would end at a 404 or a 400.
REAL_VALUES = """
[dictionaries]
ids = { values = [1, 2] }
protocols = { values = ["complexity", "factuality", "simplification"] }
methods = { values = ["few-shot", "prompted"] }
[parameters]
"path.id" = { dictionary = "ids" }
"body.dataset" = { dictionary = "ids", probability = 0.9 }
"body.study" = { dictionary = "ids", probability = 0.9 }
"body.systems[*]" = { dictionary = "ids", probability = 0.9 }
"body.protocol" = { dictionary = "protocols", probability = 0.9 }
"body.method" = { dictionary = "methods", probability = 0.9 }
"""


def test_the_schema_is_valid_openapi_and_built_without_warnings():
    validate_schema(build_schema())
    assert not GENERATOR_STATS


def test_the_documented_script_goes_from_files_to_results(live_server, secret, tmp_path):
    (tmp_path / "outputs.csv").write_text(OUTPUTS)
    answers = {"a1": (4, 3), "a2": (4, 4), "b1": (1, 1), "b2": (2, 3)}
    rows = [f"r{rater},{key},{n}\n" for key, given in answers.items() for rater, n in enumerate(given)]
    (tmp_path / "ratings.csv").write_text("rater,output_id,fluency\n" + "".join(rows))
    printed = subprocess.run(
        [sys.executable, SCRIPT, live_server.url, "outputs.csv", "--ratings", "ratings.csv"],
        env=os.environ | {"EVALPLATFORM_TOKEN": secret},
        cwd=tmp_path,
        capture_output=True,
        timeout=120,
    )
    assert printed.returncode == 0, printed.stderr
    systems = json.loads(printed.stdout)["questions"]["fluency"]["systems"]
    assert (systems["A"]["mean"], systems["B"]["mean"]) == (3.75, 1.75)
    assert f"{live_server.url}/join/".encode() in printed.stderr
    assert list(Study.objects.values_list("state", "item_count")) == [("closed", 4)]


@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_schemathesis_finds_no_server_error(live_server, project, secret, tmp_path, monkeypatch):
    # Jobs are queued but never run, so that no generated setting is ever acted on.
    monkeypatch.setattr(job_actions, "send_on_commit", lambda job: None)
    study = make_study(project)
    for rater in ("001", "002"):
        add_ratings(study, rater, lambda item: {"fluency": item.pk % 4 + 1})
    make_study(project, launch=False)
    send(project, OUTPUTS)
    send(project, OUTPUTS + "3,,A,,\n")
    for output in Output.objects.all()[:2]:
        Score.objects.create(output=output, metric="m", value=1)
        SystemScore.objects.create(system=output.system, dataset=study.dataset, metric=output.text, value=1)
        Job.objects.create(project=project, kind="upload", title="A job", queue="cpu")
    (tmp_path / "schemathesis.toml").write_text(REAL_VALUES)
    checks = "not_a_server_error,response_schema_conformance,status_code_conformance"
    finished = subprocess.run(
        [
            *(
                Path(sys.executable).with_name("schemathesis"),
                "run",
                f"{live_server.url}/api/v1/openapi.json",
            ),
            *("--header", f"Authorization: Bearer {secret}", "--checks", checks, "--seed", "1"),
            *("--max-examples", EXAMPLES, "--phases", os.environ.get("SCHEMATHESIS_PHASES", "fuzzing")),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=1200,
    )
    print(finished.stdout)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.once
@pytest.mark.browser
def test_the_reference_lists_the_operations_and_loads_nothing_from_elsewhere(live_server, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{live_server.url}/api/v1/")
    page.click("text=/api/v1/uploads/{id}/confirm/")
    page.wait_for_selector("text=Import all of the upload")
    assert all(url.startswith((live_server.url, "data:")) for url in requested)
