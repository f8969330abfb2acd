"""Studies with ratings, and a way to read the tables of a page."""

import csv
import re
import zlib
from html import unescape

from django.urls import reverse

from evalplatform.corpus.models import Dataset, Output, Source, System
from evalplatform.results.hypotheses import declare_hypothesis
from evalplatform.studies.items import PlannedItem, store_items
from evalplatform.studies.lifecycle import create_imported_study, launch_study
from evalplatform.studies.models import Enrolment, Participant, Rating
from tests.factories import add_ratings, make_study

EVERY_KIND = """
title: Every kind of question
instructions: Answer as you see fit.
demographics:
  - {key: age, kind: choice, prompt: Age, options: [young, middle, old]}
  - {key: town, kind: text, prompt: Town}
questions:
  - {key: quality, kind: likert, prompt: "How good is it?", points: 4, labels: [Poor, Fine]}
  - {key: wrong, kind: yes_no, prompt: "Is it wrong?", better: lower}
  - {key: ease, kind: slider, prompt: "How easy is it?"}
  - {key: tone, kind: choice, prompt: "What is its tone?", options: [warm, "=cold", flat]}
  - {key: remark, kind: text, prompt: "Anything else?", optional: true}
"""
PAIRWISE = """
title: Which is better?
instructions: Choose one.
questions:
  - {key: preferred, kind: pairwise, prompt: "Which is better?"}
"""


def dice(*parts):
    return zlib.crc32(repr(parts).encode()) // 7


def system_of(item):
    return item.links.order_by("pk")[0].output.system


def varied_study(project, sources=8, raters=("ann", "bob", "cy"), **design):
    """Zebu is rated higher than Aardvark. Half the sources are tagged minor, and half major."""
    study = make_study(project, "every-kind", sources, protocol_text=EVERY_KIND, **design)
    for item in study.items.select_related("source"):
        item.tags = {"change": "minor" if int(item.source.key[1:]) % 2 else "major"}
        item.save()
    for place, rater in enumerate(raters):

        def answer(item, rater=rater):
            system = system_of(item)
            roll = dice(rater, item.source.key, str(system))
            lift = 2 * (system.name == "Zebu")
            return {
                "quality": 1 + lift + roll % 2,
                "wrong": int(roll % 5 < 2),
                "ease": roll % 61 + 15 * lift,
                "tone": ("warm", "=cold", "flat")[roll // 11 % 3],
                "remark": f"I am {rater} of Secretville",
            }

        enrolment = add_ratings(study, rater, answer)
        enrolment.demographics = {"age": "old" if place else "young", "town": "Secretville"}
        enrolment.save()
    return study


def pairwise_study(project):
    systems = (("Ant", ""), ("Bee", ""), ("Cat", ""))
    study = make_study(project, "pairs", 8, systems, protocol_text=PAIRWISE)
    for rater in ("ann", "bob"):

        def answer(item, rater=rater):
            roll = dice(rater, item.source.key, item.content["outputs"])
            return {"preferred": ("a", "a", "a", "tie", "b")[roll % 5]}

        add_ratings(study, rater, answer)
    return study


def merged_study(project):
    """Paragraphs, a merged item, grouped sources and a hypothesis."""
    study = make_study(project, "simplification", 7, launch=False, merge_identical=True, seed=9)
    Output.objects.filter(source__key="s0").update(text="The same.\n\nAnd the same.")
    study.dataset.sources.filter(key__in=["s1", "s2"]).update(group="one article")
    declare_hypothesis(study, "fluency", "Zebu", "Aardvark")
    launch_study(study)
    for rater in ("ann", "bob"):
        add_ratings(study, rater, lambda item, rater=rater: {"fluency": dice(rater, item.rank) % 2})
    return study


def real_fluency_study(project, shared):
    folder = shared / "data" / "reprohum-definitions-fluency"
    outputs, ratings = (
        list(csv.DictReader((folder / name).read_text(encoding="utf-8").splitlines(keepends=True)))
        for name in ("outputs.csv", "ratings.csv")
    )
    dataset = Dataset.objects.create(project=project, name="Definitions", kind="terms")
    stored = [
        Output.objects.create(
            source=Source.objects.get_or_create(dataset=dataset, key=row["source_id"], text=row["source"])[0],
            system=System.objects.get_or_create(
                project=project, name=row["system"], condition=row["condition"]
            )[0],
            key=row["output_id"],
            text=row["output"],
        )
        for row in outputs
    ]
    study = create_imported_study(
        project, "Fluency", "fluency-relevance", dataset, systems=project.systems.all()
    )
    items = dict(
        zip((o.key for o in stored), store_items(study, list(map(PlannedItem.whole, stored))), strict=True)
    )
    enrolments = {
        name: Enrolment.objects.create(
            study=study,
            participant=Participant.objects.create(project=project, channel="import", external_id=name),
        )
        for name in {row["rater"] for row in ratings}
    }
    Rating.objects.bulk_create(
        Rating(
            item=items[row["output_id"]],
            enrolment=enrolments[row["rater"]],
            origin="imported",
            answers={"fluency": int(row["fluency"])},
        )
        for row in ratings
    )
    return study


def url(study, name="overview", *args):
    return reverse(f"results:{name}", args=[study.project.slug, study.pk, *args])


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def section(response, title):
    (found,) = [part for part in response.text.split("<section") if f"<bdi>{title}</bdi></h3>" in part]
    return found.split("</section>")[0]


def table_on(response, title):
    """The body rows of the page's table with this title, as lists of texts."""
    body = section(response, title).split("<tbody>")[1]
    return [
        list(map(words, re.findall(r"<td.*?</td>", row, re.S)))
        for row in re.findall(r"<tr>.*?</tr>", body, re.S)
    ]


def links_in(html):
    return [
        (unescape(address), words(text))
        for address, text in re.findall(r'<a href="([^"]+)"[^>]*>(.*?)</a>', html)
    ]
