"""Filling and checking an installation's database. A process of its own, since each has other settings."""

import json
import os
import sys
from typing import Any

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "evalplatform.settings"
django.setup()

from django.core.management import call_command  # noqa: E402
from django.db.models import Count, F  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import reverse  # noqa: E402

from evalplatform.accounts.actions import create_project  # noqa: E402
from evalplatform.accounts.models import Project, User  # noqa: E402
from evalplatform.corpus.models import Output, Source  # noqa: E402
from evalplatform.corpus.table_statistics import refresh_statistics  # noqa: E402
from evalplatform.crowd.models import Recruitment  # noqa: E402
from evalplatform.studies.lifecycle import create_study, launch_study  # noqa: E402
from evalplatform.studies.models import Item, Rating, Study  # noqa: E402
from evalplatform.studies.places import recount_places  # noqa: E402

SYSTEMS = 4
PROTOCOL = """
title: Benchmark
instructions: Rate each definition.
questions: [{key: quality, kind: likert, prompt: "How good is it?", points: 4}]
assignment: {ratings_per_item: 3}
"""


def seed(designs: dict[str, tuple[int, float]]) -> dict[str, Any]:
    """Launch a study for each (items, share already rated), and give its link and results page."""
    call_command("migrate", verbosity=0)
    user = User.objects.create_user("benchmark")
    project = create_project("Benchmark", user)
    _add_corpus(project, max(items for items, _ in designs.values()) // SYSTEMS)
    studies = {}
    for name, (items, rated) in designs.items():
        design: dict[str, Any] = {"protocol_text": PROTOCOL, "sample_size": items // SYSTEMS}
        study = create_study(
            project, name, "benchmark", project.datasets.get(), project.systems.all(), **design
        )
        launch_study(study)
        _rate_in_advance(study, int(3 * items * rated))
        entry = Recruitment.objects.create(
            study=study, channel="link", identity="parameter", id_parameter="id"
        )
        results = reverse("results:overview", args=[project.slug, study.pk])
        studies[name] = {"link": reverse("crowd:join", args=[entry.key]), "results": results}
    client = Client()
    client.force_login(user)
    return {"studies": studies, "session": client.cookies["sessionid"].value}


def audit() -> dict[str, int]:
    over_cap = Item.objects.annotate(n=Count("ratings")).filter(n__gt=F("target"))
    return {
        "collected": Rating.objects.submitted().filter(origin="collected").count(),
        "over_cap": over_cap.count(),
    }


def _add_corpus(project: Project, size: int) -> None:
    dataset = project.datasets.create(name="Terms", kind="terms")
    terms = [Source(dataset=dataset, key=str(number), text=f"term {number}") for number in range(size)]
    Source.objects.bulk_create(terms, batch_size=1000)
    for number in range(SYSTEMS):
        system = project.systems.create(name=f"System {number}")
        outputs = (
            Output(system=system, source=term, text=f"Definition number {term.key}.") for term in terms
        )
        Output.objects.bulk_create(outputs, batch_size=1000)
    # As an upload does.
    refresh_statistics(size, Source, Output)


def _rate_in_advance(study: Study, ratings: int) -> None:
    """In the order in which the study itself would have handed the items out."""
    items = list(study.items.order_by("rank").values_list("pk", flat=True))
    for turn, start in enumerate(range(0, ratings, len(items))):
        rater, _ = study.project.participants.get_or_create(channel="import", external_id=f"earlier {turn}")
        enrolment = study.enrolments.create(participant=rater)
        made = (
            Rating(
                item_id=pk, enrolment=enrolment, origin="imported", answers={"quality": (pk + turn) % 4 + 1}
            )
            for pk in items[: ratings - start]
        )
        Rating.objects.bulk_create(made, batch_size=1000)
    if ratings:
        refresh_statistics(ratings, Rating)
        recount_places(study)


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    print(json.dumps(seed(*arguments) if name == "seed" else audit()))
