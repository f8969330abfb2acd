import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from evalplatform.corpus.models import Output
from evalplatform.errors import Refusal
from evalplatform.exports.writers import Export, write_xlsx
from evalplatform.studies.models import Rating
from evalplatform.uploads import actions
from evalplatform.uploads.forms import MappingForm
from evalplatform.uploads.models import Upload
from tests.uploads.helpers import OUTPUTS, send, stored_outputs


@pytest.fixture
def client(client_of, researcher):
    return client_of(researcher)


def drop(client, text, name="file.csv"):
    file = SimpleUploadedFile(name, text.encode())
    return client.post(reverse("uploads:index", args=["plain-words"]), {"files": file}, follow=True)


def submit(client, button="check", **changes):
    """Send the newest upload's form as a browser would, with these changes."""
    upload = Upload.objects.first()
    shown = {field.name: field.value() for field in MappingForm(upload) if field.value()}
    return client.post(upload.get_absolute_url(), {**shown, **changes, button: ""}, follow=True)


def test_nothing_is_stored_until_the_user_confirms(client, researcher):
    response = drop(client, OUTPUTS)
    assert "CSV, UTF-8" in response.text and "Rubble left by ice." in response.text
    assert not Output.objects.exists()
    assert "Added 2 terms, 4 outputs." in submit(client, "import").text
    assert Upload.objects.get().batch.created_by == researcher
    assert "imported already" in submit(client, "import").text
    assert Output.objects.count() == 4


def test_a_changed_mapping_is_checked_again_before_it_is_imported(client):
    drop(client, OUTPUTS)
    response = submit(client, "import", **{"column.output": "output_id", "column.output_id": ""})
    assert "checked again first" in response.text and not Output.objects.exists()
    submit(client, "import")
    assert [row[-1] for row in stored_outputs(key="")] == ["a1", "b1", "a2", "b2"]


def test_a_column_that_the_user_switched_off_stays_off(client):
    drop(client, OUTPUTS)
    submit(client, **{"column.output_id": ""})
    submit(client, "import")
    assert Output.objects.filter(key="").count() == 4


def test_changing_the_kind_guesses_the_columns_anew(client):
    drop(client, OUTPUTS)
    submit(client, kind="terms")
    assert "Added 2 terms." in submit(client, "import").text


def test_bad_rows_are_shown_as_text_and_can_be_downloaded(client):
    response = drop(client, "source_id,term\n1,a,<script>x</script>\n", "=file.csv")
    assert "&lt;script&gt;x" in response.text and 'name="import"' not in response.text
    listed = client.get(reverse("uploads:rows", args=["plain-words", Upload.objects.get().pk, "bad"]))
    assert b"'=file.csv,2," in b"".join(listed.streaming_content)


@pytest.mark.parametrize(
    ("text", "cause"), [("", "no rows"), ("PK\x03\x04", "cannot be read"), ("%PDF-1", "a PDF")]
)
def test_an_unusable_file_gets_a_message(client, text, cause):
    assert cause in drop(client, text, "file.txt").text


def test_a_large_upload_is_checked_and_imported_by_jobs(client, monkeypatch, run_jobs):
    monkeypatch.setattr(actions, "LARGEST_WITHOUT_JOB", 0)
    assert "No worker is running" in drop(client, OUTPUTS).text
    assert "A job is working" in submit(client).text
    run_jobs()
    polled = client.get(reverse("uploads:progress", args=["plain-words", Upload.objects.get().pk]))
    assert polled["HX-Refresh"] == "true"
    submit(client, "import")
    assert not Output.objects.exists()
    run_jobs()
    assert (Upload.objects.get().state, Output.objects.count()) == ("imported", 4)


def test_a_small_workbook_that_unpacks_to_much_is_a_job(project, monkeypatch):
    book = b"".join(write_xlsx(Export("terms", ["term"], [["ion " * 5000]] * 10)))
    monkeypatch.setattr(actions, "LARGEST_WITHOUT_JOB", len(book))
    upload = actions.receive_upload(project, [SimpleUploadedFile("terms.xlsx", book)])
    actions.start_upload(upload)
    assert upload.state == "working"


def test_the_history_takes_the_same_queries_however_long_it_is(project, client):
    def queries():
        with CaptureQueriesContext(connection) as made:
            client.get(reverse("uploads:index", args=[project.slug]))
        return len(made)

    send(project, OUTPUTS)
    with_one = queries()
    drop(client, OUTPUTS)
    send(project, OUTPUTS)
    assert queries() == with_one <= 8


def test_discarding_removes_the_files(client):
    drop(client, OUTPUTS)
    upload = Upload.objects.get()
    client.post(reverse("uploads:discard", args=["plain-words", upload.pk]))
    assert not Upload.objects.exists() and not upload.folder.exists()


def test_annotators_and_outsiders_get_404(project, client_of, annotator, outsider):
    pk = send(project, OUTPUTS).pk
    routes = {"index": [], "template": ["terms"], "detail": [pk], "progress": [pk], "rows": [pk, "bad"]}
    for user, slug in [(annotator, project.slug), (outsider, project.slug)]:
        for name, args in (routes | {"undo": [pk], "discard": [pk]}).items():
            assert client_of(user).post(reverse(f"uploads:{name}", args=[slug, *args])).status_code == 404
    assert client_of(outsider).get(reverse("uploads:detail", args=["elsewhere", pk])).status_code == 404


def test_the_command_checks_imports_lists_and_undoes(project, tmp_path, capsys):
    def run(*arguments):
        call_command("upload", *map(str, arguments), "--json")
        return json.loads(capsys.readouterr().out)

    path = tmp_path / "outputs.csv"
    path.write_text(OUTPUTS)
    assert (run(path, "--check")["state"], Output.objects.count()) == ("checked", 0)
    imported = run(path, "--dataset", "Geology", "--column", "output_id=")
    assert Output.objects.filter(source__dataset__name="Geology", key="").count() == 4
    assert [entry["id"] for entry in run("--history")] == [imported["id"]]
    run("--undo", imported["id"])
    assert not Output.objects.exists() and path.exists()


def test_the_command_fails_with_every_bad_row(project, tmp_path):
    (tmp_path / "terms.csv").write_text("source_id,term\n1,\n2,ion\n3,\n")
    with pytest.raises(Refusal, match=r"(?s)terms\.csv, line 2: .*line 4: .*Nothing was imported"):
        call_command("upload", str(tmp_path / "terms.csv"), "--bad-rows", str(tmp_path / "bad.csv"))
    assert len((tmp_path / "bad.csv").read_text(encoding="utf-8").splitlines()) == 3


@pytest.mark.browser
def test_the_real_definitions_and_ratings_go_in_through_the_page(live_server, page, client, shared):
    page.context.add_cookies(
        [{"name": "sessionid", "value": client.session.session_key, "url": live_server.url}]
    )
    for name, added in [("outputs", "50 terms, 51 references, 300 outputs"), ("ratings", "1,920 ratings")]:
        page.goto(live_server.url + reverse("uploads:index", args=["plain-words"]))
        page.set_input_files("#files", shared / f"data/reprohum-definitions-fluency/{name}.csv")
        page.click("text=Check the files")
        with page.expect_navigation():
            page.press("#id_dataset", "Enter")
        page.click("#import")
        assert added in page.inner_text(".notice.success")
    assert Output.objects.filter(text="nan").count() == 6
    assert Rating.objects.filter(enrolment__participant__external_id="001").count() == 300
    assert Rating.objects.first().item.study.protocol_name == "fluency-relevance"
