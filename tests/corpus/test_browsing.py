import pytest

from evalplatform.corpus.browsing import search_sources
from evalplatform.corpus.models import Output, Source
from evalplatform.corpus.segments import make_segments, output_paragraphs
from tests.factories import make_corpus


@pytest.mark.parametrize(
    ("words", "keys"),
    [
        ("TERM 2", ["s2"]),
        ("s1", ["s1"]),
        ("100%", ["s3"]),
        ("_", []),
        ("ÉTÉ".lower(), ["s3"]),
        ("' OR 1=1", []),
    ],
)
def test_search_looks_in_ids_sources_and_outputs(project, words, keys):
    dataset, _ = make_corpus(project)
    Output.objects.filter(source__key="s3").update(text="Un été 100% sec.")
    assert [source.key for source in search_sources(dataset, words)] == keys


def test_every_systems_output_stands_beside_its_source_as_text(project, researcher, client_of):
    dataset, _ = make_corpus(project, sources=1)
    Output.objects.filter(system__name="Zebu").update(text="<script>alert(1)</script>")
    for address in (dataset.get_absolute_url(), f"/p/plain-words/sources/{dataset.sources.get().pk}/"):
        page = client_of(researcher).get(address).text
        assert all(text in page for text in ("Wording 0 for s0.", "Wording 1 for s0.", "&lt;script&gt;alert"))


@pytest.mark.parametrize("gap", ["\n\n", "\r\n \r\n", "\n"])
def test_a_document_is_split_into_paragraphs_and_sentences(gap):
    segments = make_segments(Source(text=f"Dr. Lee paid 3.5 pounds. It was late.{gap}It rained."))
    assert [(segment.index, segment.paragraph, segment.text) for segment in segments] == [
        (0, 0, "Dr. Lee paid 3.5 pounds."),
        (1, 0, "It was late."),
        (2, 1, "It rained."),
    ]


def test_an_outputs_parts_decide_its_paragraphs():
    parts = [{"paragraph": 0, "text": "A."}, {"paragraph": 0, "text": "B."}, {"paragraph": 2, "text": "C."}]
    assert output_paragraphs(Output(text="A. B. C.", parts=parts), 3) == ["A. B.", "", "C."]
    assert output_paragraphs(Output(text="A. B. C."), 3) is None
