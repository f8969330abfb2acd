"""Machines that share only a bucket, which moto serves on loopback."""

import zipfile
from random import Random
from uuid import uuid4

import pytest
from django.core.files.storage import storages
from moto.server import ThreadedMotoServer

from evalplatform.jobs.files import discard_files, fetch_files, publish_files
from evalplatform.modelling.definitions import start_definition_import
from evalplatform.operations.backups.writing import write_backup
from evalplatform.operations.checks import check_installation
from evalplatform.services import read_storage

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(endpoint, settings, monkeypatch, tmp_path):
    for name, value in {
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
        "EVALPLATFORM_STORAGE": f"s3://{uuid4().hex}/lab",
        "EVALPLATFORM_S3_ENDPOINT": endpoint,
        "EVALPLATFORM_S3_ACCESS_KEY": "dummy",
        "EVALPLATFORM_S3_SECRET_KEY": "dummy",
    }.items():
        monkeypatch.setenv(name, value)
    settings.STORAGES = settings.STORAGES | {"bucket": read_storage(tmp_path)[1]}
    storages["bucket"].bucket.create()
    return storages["bucket"].bucket


@pytest.fixture
def on_machine(bucket, settings, tmp_path):
    def move(name):
        settings.MEDIA_ROOT = tmp_path / name
        return settings.MEDIA_ROOT

    return move


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_model_reaches_another_machine_whole_and_is_fetched_once(on_machine, bucket):
    # Above the size at which boto3 sends a file in parts.
    model = {"manifest.json": b"{}", "expert/weights": Random(0).randbytes(9 * 2**20)}
    trained = on_machine("gpu") / "models/1"
    write(trained, model | {".checkpoints/run.json": b"{}"})
    write(trained.with_name("10"), {"manifest.json": b"another"})
    publish_files(trained.parent)

    fetched = fetch_files(on_machine("other") / "models/1")
    assert read(fetched) == model
    first_copy = (fetched / "expert/weights").stat().st_ino
    assert (fetch_files(fetched) / "expert/weights").stat().st_ino == first_copy
    discard_files(fetched)
    assert [each.key for each in bucket.objects.all()] == ["lab/models/10/manifest.json"]


def test_a_worker_elsewhere_imports_what_the_web_server_received(
    project, on_machine, run_jobs, bucket, tmp_path
):
    write(tmp_path, {"glossary.csv": b"term,definition\nfog,A cloud on the ground.\ndew,Water on grass.\n"})
    on_machine("web")
    start_definition_import(project, "Terms", [tmp_path / "glossary.csv"])
    on_machine("worker")
    run_jobs()
    assert sorted(project.datasets.get().sources.values_list("text", flat=True)) == ["dew", "fog"]
    assert not list(bucket.objects.all())


def test_a_backup_holds_what_only_the_bucket_has(transactional_db, on_machine, tmp_path):
    write(trained := on_machine("gpu") / "models/1", {"weights": b"1 2 3"})
    publish_files(trained)
    on_machine("web")
    write_backup(tmp_path / "backup.zip")
    assert zipfile.Path(tmp_path / "backup.zip", "files/models/1/weights").read_bytes() == b"1 2 3"


def test_the_start_up_check_names_a_missing_bucket(db, on_machine, bucket):
    def complaints():
        return [problem.msg for problem in check_installation() if problem.id == "operations.W005"]

    on_machine("web")
    assert complaints() == []
    bucket.delete()
    assert "NoSuchBucket" in complaints()[0]
