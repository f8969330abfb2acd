import io
import json
import os
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

from evalplatform.errors import Refusal
from evalplatform.jobs.models import Job
from evalplatform.modelling.management.commands import install_spacy_model


def run(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


def alone(tmp_path, *arguments):
    """The installed command, in a process of its own with no data directory."""
    environment = {**os.environ, "EVALPLATFORM_HOME": str(tmp_path / "home")}
    environment.pop("DJANGO_SETTINGS_MODULE", None)
    command = [sys.executable, "-X", "importtime", "-m", "evalplatform", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert not (tmp_path / "home").exists()
    assert " torch\n" not in done.stderr
    return done


@pytest.fixture
def files(tmp_path):
    for name, text in {
        "source": "a b c\n",
        "reference": "a x\n",
        "output": "a b x\n",
        "two": "a\nb\n",
    }.items():
        (tmp_path / name).write_text(text)
    return [part for name in ("source", "reference", "output") for part in (f"--{name}", tmp_path / name)]


def test_methods_are_listed_without_an_installation_or_torch(tmp_path):
    listed = {
        (method["name"], method["task"]) for method in json.loads(alone(tmp_path, "methods", "--json").stdout)
    }
    assert {
        ("rerank-svm", "definition"),
        ("few-shot", "definition"),
        ("prompted", "simplification"),
    } <= listed


def test_a_methods_settings_show_both_presets():
    assert 'model = paper: "openai-community/gpt2-medium", small: "distilbert/distilgpt2"' in run(
        "methods", "few-shot"
    )
    with pytest.raises(CommandError, match="Choose from: few-shot"):
        run("methods", "magic")


def test_score_needs_no_installation_or_torch(tmp_path, files):
    scores = json.loads(
        alone(tmp_path, "score", *files, "--metric", "sari", "--metric", "bleu", "--json").stdout
    )
    assert list(scores) == ["sari", "bleu"]
    assert scores["sari"]["value"] == pytest.approx(100 / 3)
    assert scores["sari"]["signature"].startswith("sari|level:corpus|nrefs:1")


def test_files_of_unequal_length_are_refused_without_a_traceback(tmp_path, files):
    done = alone(tmp_path, "score", *files, "--reference", tmp_path / "two", "--metric", "sari")
    assert (done.returncode, done.stdout) == (1, "")
    assert "has 1 lines but" in done.stderr
    assert "Traceback" not in done.stderr


def test_score_takes_word_lists_and_prints_a_table(tmp_path, files):
    printed = run("score", *files, "--metric", "avl", "flesch-kincaid", "--academic-words", tmp_path / "two")
    assert printed.split()[:2] == ["avl", "0.667"]
    assert "undefined" in printed.splitlines()[1]


def test_the_whole_path_runs_from_the_command_line(project, echo, tmp_path):
    (tmp_path / "g.csv").write_text(
        "term,definition\n" + "".join(f"word{n},About word{n}.\n" for n in range(20))
    )
    (tmp_path / "a.txt").write_text("All about word1.\n")
    assert "added 20 terms" in run("import_definitions", tmp_path / "g.csv", "--dataset", "Words")
    assert "19 matched none" in run("attach_support", tmp_path / "a.txt", "--dataset", "Words")
    settings = ["--set", "top-k=7", "--set", "do_sample=false", "--set", "template={term}=1"]
    done = json.loads(
        run("generate", "prompted", "--dataset", "Words", "--split", "test", *settings, "--json")
    )
    config = echo.configs[0]
    assert (done["sources"], config.top_k, config.do_sample, config.template) == (2, 7, False, "{term}=1")
    run("score_systems", "--dataset", "Words", "--metric", "rougeL", "--system", "prompted")
    assert "| prompted | 2 | 1.000 |" in run("score_tables", "--dataset", "Words")
    assert (
        json.loads(run("score_tables", "--dataset", "Words", "--json"))["quality"][0]["rougeL"]["value"] == 1
    )


def test_training_can_be_left_to_a_worker(corpus):
    assert run("train", "gedi", "--corpus", "Style", "--set", "max_steps=", "--no-wait").startswith(
        "Queued job"
    )
    assert Job.objects.get().params["settings"]["max_steps"] is None
    assert run("trained_models").split()[:3] == ["gedi", "gedi", "training"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["few-shot", "--dataset", "Nope"], "no dataset 'Nope'. Choose from: Terms"),
        (["magic", "--dataset", "Terms"], "no definition method 'magic'"),
        (["few-shot", "--dataset", "Terms", "--set", "heat=1"], "The settings of few-shot are"),
        (["few-shot", "--dataset", "Terms", "--set", "top_k=many"], "top_k: Input should be a valid integer"),
    ],
)
def test_a_mistake_is_named_with_the_choices(terms, arguments, message):
    with pytest.raises(Refusal, match=message):
        run("generate", *arguments)


def test_a_failed_install_of_the_tagger_says_why_and_what_happens_instead(monkeypatch):
    def fail(*command):
        raise subprocess.CalledProcessError(1, command, stderr=b"Trying.\nNo route to the host.")

    assert "installed already" in run("install_spacy_model")
    monkeypatch.setattr(install_spacy_model, "spacy_model_is_installed", lambda: False)
    monkeypatch.setattr(install_spacy_model, "_run", fail)
    with pytest.raises(
        CommandError, match=r"No route to the host\.\nUntil it is, the measures use a simpler"
    ):
        run("install_spacy_model")
