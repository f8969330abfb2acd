from collections import Counter
from itertools import pairwise

import pytest

from evalplatform.corpus.models import Dataset, Output, Segment, Source, System
from evalplatform.corpus.segments import make_segments
from evalplatform.errors import Refusal
from evalplatform.studies.catalogue import save_protocol
from evalplatform.studies.lifecycle import create_study, delete_study, edit_draft, launch_study, resume_study
from evalplatform.studies.models import Rating, Study
from evalplatform.studies.preflight import check_study
from evalplatform.studies.simulation import dry_run
from tests.factories import make_corpus, make_study
from tests.studies.raters import PAIRWISE, PLAIN, enter


def launched(project, dataset, systems, protocol="complexity", **design):
    study = create_study(project, "A study", protocol, dataset, systems, **design)
    launch_study(study)
    return study


def texts_of(study):
    return [item.content["outputs"][0] for item in study.items.order_by("rank")]


def test_the_seed_alone_decides_the_sample_and_its_order(project):
    studies = [make_study(project, sources=20, sample_size=5, seed=seed) for seed in (7, 7, 8)]
    first, same, other = map(texts_of, studies)
    assert len(first) == 15
    assert first == same != other


def test_item_ids_do_not_follow_the_system(project):
    study = make_study(project, sources=40, systems=[("Aardvark", ""), ("Zebu", "")])
    order = list(study.items.order_by("pk").values_list("links__output__system__name", flat=True))
    switches = sum(first != second for first, second in pairwise(order))
    assert 25 < switches < 55


def test_launch_freezes_the_form_and_the_texts(project):
    save_protocol(project, "own", PLAIN)
    study, draft = make_study(project, "own"), make_study(project, "own", launch=False)
    before = texts_of(study)
    save_protocol(
        project, "own", PLAIN.replace("points: 4", "points: 7") + "assignment: {ratings_per_item: 5}"
    )
    Output.objects.update(text="Changed.")
    study.refresh_from_db()
    draft.refresh_from_db()
    assert (study.protocol.questions[0].points, texts_of(study)) == (4, before)
    assert (draft.protocol.questions[0].points, draft.ratings_per_item) == (7, 5)
    with pytest.raises(Refusal, match="A running study cannot be changed"):
        edit_draft(study, [], seed=2)
    with pytest.raises(Refusal, match="A running study cannot be launched"):
        launch_study(study)
    with pytest.raises(Refusal, match="no real rating is lost"):
        delete_study(study)


def test_identical_outputs_merge_into_one_item_for_both_systems(project):
    dataset, systems = make_corpus(project, sources=1)
    Output.objects.filter(system__name="Aardvark").update(text="The same.")
    study = launched(project, dataset, systems, merge_identical=True)
    assert sorted(item.links.count() for item in study.items.all()) == [1, 2]


def test_paragraphs_stand_beside_their_own_source_paragraph(project):
    study = make_study(project, "simplification", sources=1, systems=[("Zebu", "")])
    assert [item.content for item in study.items.order_by("span")] == [
        {"source": "Document 0 opens here. It goes on.", "outputs": ["Opening 0 of s0."]},
        {"source": "Document 0 ends here.", "outputs": ["Ending 0 of s0."]},
    ]


def test_a_document_that_cannot_be_lined_up_is_shown_whole_for_every_system(project):
    dataset, systems = make_corpus(project, sources=1, kind="documents")
    Output.objects.filter(system__name="Zebu").update(text="All in one paragraph.")
    study = create_study(project, "A study", "simplification", dataset, systems)
    assert "unaligned" in [finding.code for finding in check_study(study).findings]
    launch_study(study)
    assert list(study.items.values_list("span", flat=True)) == [None] * 3


def test_another_study_can_rate_the_same_frozen_items(project):
    first = make_study(project, sample_size=2)
    before = sorted(texts_of(first))
    Output.objects.update(text="Changed.")
    second = launched(project, first.dataset, [], "factuality", items_from=first)
    assert sorted(texts_of(second)) == before
    assert set(second.systems.all()) == set(first.systems.all())
    with pytest.raises(Refusal, match="cannot share their items"):
        launched(project, first.dataset, [], "pairs", protocol_text=PAIRWISE, items_from=first)


def test_the_second_papers_design_has_990_items(project):
    dataset = Dataset.objects.create(project=project, name="Five levels", kind="documents")
    systems = [System.objects.create(project=project, name=f"System {n}") for n in range(4)]
    systems.append(System.objects.create(project=project, name="Reference", kind="human"))
    for article in range(6):
        for start, end in [(a, b) for a in range(5) for b in range(a + 1, 5)]:
            degree = {1: "adjacent", 2: "minor"}.get(end - start, "major")
            source = Source.objects.create(
                dataset=dataset,
                key=f"{article}/{start}-{end}",
                group=str(article),
                text="\n\n".join(f"Paragraph {n} at level {start}." for n in range(8)),
                meta={"transition": f"{start}-{end}", "degree": degree},
            )
            Segment.objects.bulk_create(make_segments(source))
            for system in systems:
                dropped = {"Reference": 0, "System 0": 1}.get(system.name)
                parts = [{"paragraph": n, "text": f"Simple {n}."} for n in range(8) if n != dropped]
                Output.objects.create(system=system, source=source, text="Simple.", parts=parts)
    transitions = ["0-2", "0-3", "0-4", "1-3", "1-4", "2-4"]
    strata = {"stratify_by": "transition", "strata": transitions, "per_stratum": 33}
    items = list(launched(project, dataset, systems, "simplification", **strata).items.all())
    assert Counter(item.tags["transition"] for item in items) == dict.fromkeys(transitions, 33 * 5)
    assert Counter(item.tags["degree"] for item in items) == {"minor": 495, "major": 495}
    assert 0 not in {item.span for item in items}
    assert {item.span for item in items if item.content["outputs"] == [""]} == {1}


def test_the_check_before_launch_flags_each_kind_of_fault(project):
    dataset, systems = make_corpus(project, sources=5)
    zebu = Output.objects.filter(system__name="Zebu")
    for key, text in {
        "s0": " ",
        "s1": "nan",
        "s2": "Wording 0 for s2.",
        "s3": "As ZEBU says, so it is.",
    }.items():
        zebu.filter(source__key=key).update(text=text)
    zebu.filter(source__key="s4").delete()
    check = check_study(create_study(project, "A study", "complexity", dataset, systems, ratings_per_item=1))
    assert {finding.code: finding.examples for finding in check.findings} == {
        "missing-sources": [],
        "empty": ["Zebu, source s0"],
        "nan": ["Zebu, source s1"],
        "duplicate": ["Zebu, source s2"],
        "names-system": ["Zebu, source s3"],
        "no-overlap": [],
        "low-power": [],
    }
    assert (check.sources, check.items, check.ratings) == (4, 12, 12)


def test_a_sound_design_gets_no_warning(project):
    assert check_study(make_study(project, sources=80, launch=False)).findings == []


@pytest.mark.parametrize("protocol", ["complexity", "factuality", "simplification", "pairs"])
def test_a_dry_run_fills_a_marked_copy_and_leaves_the_study_untouched(project, protocol):
    text = {"protocol_text": PAIRWISE} if protocol == "pairs" else {}
    study = make_study(project, protocol, launch=False, **text)
    before = list(Study.objects.values())
    dry_run(study)
    copy = dry_run(study)
    assert list(Study.objects.exclude(pk=copy.pk).values()) == before
    assert not study.items.exists()
    assert set(Rating.objects.values_list("origin", "item__study")) == {("simulated", copy.pk)}
    assert Rating.objects.count() == check_study(study).ratings
    for refused in (lambda: enter(copy, "a real rater"), lambda: resume_study(copy)):
        with pytest.raises(Refusal):
            refused()
