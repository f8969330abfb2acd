from lxml import html

from evalplatform.modelling.documents import comparison
from tests.modelling.browsing import url
from tests.modelling.documents.files import PLAN


def open_view(client, output):
    return html.fromstring(client.get(url("document", output.source_id), {"output": output.pk}).text)


def test_each_change_is_marked_by_more_than_colour(client, stories):
    page = open_view(client, stories.sources.get(key="1/0-2").outputs.get())
    rows = page.xpath("//table//tbody/tr")
    assert [row[1].text_content().lower() for row in rows] == PLAN
    assert [row.xpath(".//del/text()") for row in rows] == [
        [],
        ["Vapour condenses at night."],
        ["and"],
        ["Magma reaches the surface"],
    ]
    assert [row.xpath(".//ins/text()") for row in rows] == [[], [], [".", "It"], ["Hot rock flows"]]
    assert rows[2][2].text_content().split() == ["Ice", "grows.", "‖", "It", "falls."]
    assert len(page.xpath("//table/tbody")) == 2
    assert "may be wrong" not in page.text_content()


def test_an_uploaded_output_is_matched_by_its_words_and_stays_text(client, stories, upload_outputs):
    system = upload_outputs(stories, "Theirs", lambda source: "Ice grows and <b>falls</b>.")
    output = system.outputs.filter(source__split="train").order_by("source").first()
    page = open_view(client, output)
    assert page.xpath("//td/span[contains(@class, 'badge')]/text()") == [
        "Delete",
        "Delete",
        "Rephrase",
        "Delete",
    ]
    assert "Ice grows and <b>falls</b>." in page.text_content()
    assert "may be wrong" in page.text_content()
    assert not page.xpath("//a[@rel='prev']")
    assert client.get(page.xpath("//a[@rel='next']/@href")[0]).context["output"].system == system


def test_texts_too_long_to_match_are_shown_whole(client, stories, upload_outputs, monkeypatch):
    monkeypatch.setattr(comparison, "MOST_SENTENCES_ESTIMATED", 3)
    page = open_view(client, upload_outputs(stories, "Theirs", lambda source: "Brief.").outputs.first())
    assert page.xpath("//section/p/text()")[1] == "Brief."
    assert page.xpath("//p[@class='notice']/a/@href") == [url("data-align", stories.pk)]


def test_a_term_has_its_ordinary_page(client, terms):
    source = terms.sources.first()
    assert client.get(url("document", source.pk)).url.endswith(f"/sources/{source.pk}/")
