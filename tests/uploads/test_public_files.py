"""Real files, against the figures in their SOURCE.txt and in the papers that published them."""

import csv
import io
import shutil
from collections import Counter

import krippendorff
import numpy as np
import pytest

from evalplatform.corpus.models import Output, Source
from evalplatform.studies.catalogue import save_protocol
from evalplatform.studies.models import Item, Participant, Rating
from tests.uploads.helpers import PAIRWISE, SLIDER, counts, send, stored_ratings

PARAPHRASE = """\
title: Paraphrase
instructions: Choose one.
questions:
  - key: similarity
    kind: choice
    prompt: How alike are they
    options:
      - no paraphrase relationship
      - approximately the same meaning, but the rewritten sentence is ungrammatical
      - approximately the same meaning and the rewritten sentence is grammatical
"""


def alpha(ratings, question, level):
    by_item = {}
    for item, answers in ratings.values_list("item", "answers"):
        by_item.setdefault(item, Counter())[answers[question]] += 1
    scale = sorted({value for given in by_item.values() for value in given})
    table = np.array([[given[value] for value in scale] for given in by_item.values()])
    domain = list(range(len(scale))) if level == "nominal" else scale
    return krippendorff.alpha(value_counts=table, value_domain=domain, level_of_measurement=level)


def test_the_raw_qualtrics_export_gives_the_same_ratings_as_the_tidy_files(project, shared):
    folder = shared / "data/reprohum-definitions-fluency"
    assert counts(send(project, folder / "outputs.csv"))["outputs"] == (300, 0, 0)
    assert Output.objects.filter(text="nan").count() == 6
    raw = send(project, next(folder.glob("Reprohum*.csv")), study="Raw", question="fluency", repeats="first")
    send(project, folder / "ratings.csv", study="Tidy")
    send(project, folder / "results.xlsx", study="Book", question="fluency", columns={"source_id": ""})

    with (folder / "ratings.csv").open() as file:
        expected = sorted(
            (r["rater"], r["output_id"], {"fluency": int(r["fluency"])}) for r in csv.DictReader(file)
        )
    for name in ("Raw", "Tidy", "Book"):
        assert stored_ratings(enrolment__study__name=name) == expected
    assert (len(expected), raw.report["dropped_rows"]) == (1920, 2010 - 1920)
    from_raw = Rating.objects.filter(batch=raw.batch)
    assert alpha(from_raw, "fluency", "ordinal") == pytest.approx(0.549, abs=5e-4)
    # 05:53:10 in Denver.
    assert from_raw.earliest("submitted_at").submitted_at.isoformat() == "2024-01-19T12:53:10+00:00"


def test_simplicity_da_brings_sources_outputs_and_ratings_in_one_file(project, shared):
    save_protocol(project, "slider", SLIDER)
    upload = send(project, shared / "data/simplicity-da/simplicity_DA_ratings.csv")
    assert (counts(upload)["outputs"], counts(upload)["ratings"]) == ((600, 0, 0), (9000, 0, 0))
    assert (Participant.objects.count(), set(Item.objects.values_list("held", "target"))) == (67, {(15, 15)})
    assert alpha(Rating.objects.all(), "simplicity", "interval") == pytest.approx(0.293, abs=5e-4)


def test_an_mturk_batch_brings_its_texts_and_sentence_answers(project, shared):
    save_protocol(project, "paraphrase", PARAPHRASE)
    upload = send(
        project,
        shared / "data/mturk-batches/strap_Batch_4041348_batch_results.csv",
        system="UNMT",
        columns={"source_id": "HITId", "source": "Input.text1", "output": "Input.text2"},
        answers={"similarity": "Answer.semantic-similarity.label"},
    )
    assert counts(upload)["ratings"] == (405, 0, 0)
    assert (Item.objects.filter(held=3).count(), Participant.objects.count()) == (135, 22)


def test_the_asset_folder_goes_in_as_a_zip(project, shared, tmp_path):
    archive = shutil.make_archive(tmp_path / "asset", "zip", shared / "data/asset-test-outputs")
    upload = send(project, tmp_path / archive)
    assert counts(upload) == {"documents": (359, 0, 0), "references": (3590, 0, 0), "outputs": (2154, 0, 0)}
    names = ["ACCESS", "DMASS-DCSS", "Dress-Ls", "Hybrid", "PBMT-R", "Reference", "SBMT-SARI"]
    assert sorted(project.systems.values_list("name", flat=True)) == names


def test_all_of_onestopenglish_imports_and_its_control_characters_are_reported(project, shared):
    upload = send(project, shared / "data/onestopenglish/Texts-Together-OneCSVperFile")
    assert counts(upload) == {"documents": (189, 0, 0), "references": (378, 0, 0)}
    assert upload.report["rows"] == 2663
    assert sum("Control characters replaced" in note for note in upload.report["notes"]) == 12
    assert "Encodings: Windows-1252 (126 files), Mac Roman (63 files)" in upload.report["notes"]
    texts = [*Source.objects.values_list("text", flat=True), *Output.objects.values_list("text", flat=True)]
    assert sum("JC Latte\ufffds" in text for text in texts) == 1


def test_the_pairwise_ratings_give_the_published_wins(project, shared):
    folder = shared / "data/reprohum-paraphrase-pairwise"
    save_protocol(project, "pairs", PAIRWISE)
    send(project, reshape_pairs(folder / "responses.csv"))
    sides = Rating.objects.values_list(
        "answers", "item__links__position", "item__links__output__system__name"
    )
    wins = Counter(system for answers, position, system in sides if answers["preference"] == "ab"[position])
    with (folder / "published_results.csv").open() as file:
        assert wins == {row["system"]: int(row["wins"]) for row in csv.DictReader(file)}
    assert alpha(Rating.objects.all(), "preference", "nominal") == pytest.approx(0.539, abs=5e-4)


def reshape_pairs(path):
    """One comparison a row, without the attention checks and the raters who failed them."""
    long = io.StringIO()
    writer = csv.writer(long)
    writer.writerow(
        ["rater", "source_id", "source", "system", "system_b", "output", "output_b", "preference"]
    )
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            pairs = [
                [row["prolific_pid"], f"{row[f'dataset{n}']}-{row[f'ix{n}']}"]
                + [row[f"{column}{n}"] for column in ("input", "systema", "systemb", "outputa", "outputb")]
                + ["b" if row[f"meaning{n}"] == "True" else "a"]
                for n in range(32)
            ]
            if not any(pair[3 + "ab".index(pair[-1])] == "distractor" for pair in pairs):
                writer.writerows(p for p in pairs if not {"distractor", "golds", "inputs"} & set(p[3:5]))
    return long.getvalue()
