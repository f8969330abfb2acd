import pytest
from django.core.exceptions import ImproperlyConfigured

from evalplatform import services
from evalplatform.errors import Refusal
from evalplatform.operations.checks import check_installation
from evalplatform.web.commands import check_before_starting
from tests.installation import Installation
from tests.servers import free_port

pytestmark = pytest.mark.once


def test_a_public_server_does_not_start_in_debug_mode(db, settings):
    settings.PUBLIC_URL, settings.DEBUG = "https://ratings.example.org", True
    with pytest.raises(Refusal, match="EVALPLATFORM_DEBUG is set on a public server"):
        check_before_starting()


def test_a_storage_folder_that_cannot_be_made_is_named(db, settings, tmp_path):
    (tmp_path / "file").touch()
    settings.MEDIA_ROOT = tmp_path / "file/models"
    with pytest.raises(Refusal, match=r"file/models cannot be written.*EVALPLATFORM_STORAGE"):
        check_before_starting()


def test_a_misspelt_setting_gets_a_suggestion(db, monkeypatch):
    monkeypatch.setenv("EVALPLATFORM_DATABASE_URL", "x")
    assert "Did you mean DATABASE_URL?" in [problem.hint for problem in check_installation()]


def test_absent_services_are_named_without_their_passwords(tmp_path):
    place = f"hunter2@127.0.0.1:{free_port()}"
    site = Installation.empty(
        tmp_path, DATABASE_URL=f"postgres://me:{place}/x", BROKER_URL=f"redis://:{place}"
    )
    said = site.run("check", "--deploy", check=False).stderr
    assert "The database cannot be used" in said and "The broker cannot be used" in said
    assert "hunter2" not in said and "Traceback" not in said


@pytest.mark.parametrize("url", ["mysql://me:hunter2@host/x", "postgres://me:hunter2/@host/x", "hunter2"])
def test_a_malformed_address_is_refused_without_being_repeated(url, monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", url)
    with pytest.raises(ImproperlyConfigured, match="DATABASE_URL must look like") as refusal:
        services.read_database(tmp_path)
    assert "hunter2" not in str(refusal.value)
