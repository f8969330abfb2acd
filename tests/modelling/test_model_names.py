import pytest

from evalplatform.errors import Refusal
from evalplatform.modelling.generating import start_generation
from evalplatform.modelling.models import TrainedModel
from evalplatform.modelling.training import start_training


def ready(project, name, trainer):
    return TrainedModel.objects.create(project=project, name=name, trainer=trainer, manifest={"name": name})


@pytest.mark.parametrize(
    "name", ["{folder}", "weights", "./weights", "weights@main", "../x", "~/x", "a/b/c", "C:\\x"]
)
def test_a_projects_admin_may_not_name_a_folder(terms, admin, tmp_path, monkeypatch, name):
    (tmp_path / "weights").mkdir()
    monkeypatch.chdir(tmp_path)
    name = name.format(folder=tmp_path / "weights")
    with pytest.raises(Refusal, match="Only the server's admin may name a folder"):
        start_generation(terms, "few-shot", settings={"model": name}, user=admin)
    with pytest.raises(Refusal, match="Only the server's admin may name a folder"):
        start_training(terms, "bart-sd", settings={"base_model": name}, user=admin)


def test_the_servers_admin_may_and_the_path_becomes_absolute(terms, superuser, tmp_path, monkeypatch):
    (tmp_path / "weights").mkdir()
    monkeypatch.chdir(tmp_path)
    for user in (superuser, None):
        job = start_generation(terms, "few-shot", settings={"model": "weights"}, user=user)
        assert job.params["settings"]["model"] == str(tmp_path / "weights")


def test_a_hub_name_that_is_a_folder_on_the_worker_is_refused_there(
    terms, researcher, echo, finish, tmp_path, monkeypatch
):
    job = start_generation(terms, "few-shot", settings={"model": "some/model"}, user=researcher)
    (tmp_path / "some/model").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert "Only the server's admin" in finish(job).error
    assert echo.configs == []


def test_only_the_servers_admin_chooses_an_endpoint(terms, researcher, superuser):
    ready(terms.project, "svm", "rerank-svm")
    direct = {"model": "any", "endpoint": "costly"}
    nested = {
        "model": "any",
        "discriminator": "svm",
        "generator": "remote",
        "generator_settings": {"endpoint": "costly"},
    }
    for method, settings in (("remote", direct), ("rerank-svm", nested)):
        with pytest.raises(Refusal, match="Only the server's admin may set 'endpoint'"):
            start_generation(terms, method, settings=settings, user=researcher)
        assert start_generation(terms, method, settings=settings, user=superuser).state == "queued"


def test_a_trained_model_is_chosen_by_name_and_loaded_from_its_folder(terms, researcher, echo, finish):
    generator, svm = ready(terms.project, "bart", "bart-sd"), ready(terms.project, "svm", "rerank-svm")
    settings = {"model": "bart", "discriminator": "svm"}
    job = finish(start_generation(terms, "rerank-svm", settings=settings, user=researcher))
    assert (echo.configs[0].model, echo.configs[0].discriminator) == (str(generator.folder), str(svm.folder))
    systems = job.project.systems.filter(name="rerank-svm")
    assert [(system.condition, system.outputs.count()) for system in systems] == [("high", 10), ("low", 10)]


def test_a_model_of_another_project_another_kind_or_unfinished_is_refused(terms, researcher, outsider):
    ready(outsider.memberships.get().project, "theirs", "rerank-svm")
    ready(terms.project, "guide", "gedi")
    TrainedModel.objects.create(project=terms.project, name="half", trainer="rerank-svm")
    for name, message in (
        ("theirs", "no trained model 'theirs'"),
        ("guide", "needs a model trained by rerank-svm"),
        ("half", "did not finish"),
    ):
        with pytest.raises(Refusal, match=message):
            start_generation(
                terms, "rerank-svm", settings={"model": "a/b", "discriminator": name}, user=researcher
            )
