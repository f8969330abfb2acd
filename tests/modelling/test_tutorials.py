"""Every command of the two tutorials, as written, with tiny models in place of the presets'."""

import io
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from django.core.management import call_command

from evalplatform.studies.models import Study
from generation.metrics.base import PRESETS
from generation.registry import get_method, get_trainer
from tests.factories import add_ratings
from tests.generation.simplification.conftest import encoder  # noqa: F401
from tests.modelling.documents.conftest import bag_of_words  # noqa: F401
from tests.modelling.documents.files import write_csv

pytestmark = [pytest.mark.once, pytest.mark.django_db(transaction=True)]

DOCS = Path(__file__).parents[2] / "docs/researchers"


@pytest.fixture
def follow(folders, encoder, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    scorers = {"perplexity_model": folders["gpt2"], "bertscore_model": folders["bert"], "bertscore_layer": 1}
    monkeypatch.setitem(PRESETS, "small", replace(PRESETS["small"], **scorers))
    tiny = {"base_model": folders["bart"], "embedder": encoder, "perplexity_model": folders["gpt2"]}
    tiny |= {"max_steps": 2, "max_input_tokens": 96, "attention_window": 32}
    tiny |= {"min_new_tokens": 3, "max_new_tokens": 4, "num_beams": 1, "samples": 1, "pool_size": 2}
    own = {
        "planner": {"base_model": encoder},
        "few-shot": {"model": folders["gpt2"], "examples": "fog: A cloud."},
        "extractive": {"model": folders["sharp-span"]},
    }

    def settings(words):
        if words[0] not in ("train", "generate"):
            return []
        fields = (get_trainer if words[0] == "train" else get_method)(words[1]).config.model_fields
        return [
            f"--set={name}={value}"
            for name, value in (tiny | own.get(words[1], {})).items()
            if name in fields
        ]

    def run(page, answers):
        """The last thing that each command printed. Raters answer just before the export."""
        printed = {}
        blocks = "".join(re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
        for _, *words in map(shlex.split, blocks.splitlines()):
            if words[0] == "export":
                study = Study.objects.get(name=words[words.index("--study") + 1], is_simulated=False)
                for rater in ("first", "second"):
                    add_ratings(study, rater, answers)
            output = io.StringIO()
            call_command(*words, *settings(words), stdout=output, stderr=io.StringIO())
            printed[words[0]] = output.getvalue()
        return printed

    return run


def test_the_definitions_tutorial(follow):
    Path("medquad").mkdir()
    Path("medquad/1.xml").write_text(
        '<Document><QAPair><Question qtype="information">What is (are) Gout ?</Question>'
        "<Answer>Gout is a disease.</Answer></QAPair></Document>"
    )
    Path("glossary.html").write_text(
        "".join(f"<dt>rock {n}</dt><dd>A stone of size {n}.</dd>" for n in range(29))
    )
    terms = ["gout", *(f"rock {n}" for n in range(29))]
    write_csv(Path("abstracts.csv"), ["abstract"], [[f"We studied {term} in the field."] for term in terms])
    Path("journal.txt").write_text(
        "".join(f"Randomised cohort {n} attenuates morbidity.\n" for n in range(20))
    )
    Path("news.txt").write_text("".join(f"The dog can go {n} times.\n" for n in range(20)))
    printed = follow(
        "tutorial-definitions.md", lambda item: {"fluency": item.pk % 4 + 1, "relevance": item.pk % 3 + 1}
    )
    assert "| Journal − news (Style) |" in printed["score_tables"]
    assert {study.items.filter(kind="regular").count() for study in Study.objects.all()} == {3 * 3 * 2}
    assert "rerank-svm" in printed["analyze"]
    assert re.fullmatch(
        r"gedi is trained. Held out: accuracy \d\.\d{3}, validation loss [\d.]+\n", printed["train"]
    )


def test_the_simplification_tutorial(follow, bag_of_words):  # noqa: F811
    folder = Path("Texts-Together-OneCSVperFile")
    folder.mkdir()
    for number in range(10):
        rows = [
            [f"Ice {n} grows.", f"Ice {n} grows fast.", f"Ice {n} grows so fast. Fog falls."]
            for n in (0, number + 1)
        ]
        write_csv(folder / f"Story {number}.csv", ["Elementary", "Intermediate", "Advanced"], rows)
    printed = follow(
        "tutorial-simplification.md",
        lambda item: dict.fromkeys(["fluency", "adequacy", "simplicity"], item.pk % 2),
    )
    assert re.findall(r"^\| ([\w-]+) \| 3 \|", printed["score_tables"], re.MULTILINE) == [
        *("Input", "Reference", "led-para", "pg-dyn", "pg-dyn-oracle", "plan-conbart", "plan-led-para")
    ]
    assert {study.items.filter(kind="regular").count() for study in Study.objects.all()} == {2 * 5}
    assert "minor" in printed["analyze"]
