"""Who may do what on the Recruit tab, and what its forms refuse."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from evalplatform.crowd.models import Recruitment
from evalplatform.studies.lifecycle import delete_study
from tests.crowd.steps import (
    PAID,
    ask_mturk,
    confirm,
    do_hit,
    enter,
    form_for,
    hidden_fields,
    notices,
    order,
    recruit,
    url,
)
from tests.factories import make_study

MONEY_PAGES = [
    *(("order", verb) for verb in ("publish", "approve", "reject", "bonus", "resend")),
    *(("mturk", "expire"), ("change", "close"), ("submissions",), ("ledger",), ("export",), ("edit",)),
]


def tab(study, name="overview", *more):
    return reverse(f"crowd:{name}", args=[study.project.slug, study.pk, *more])


def filled(study, channel, **terms):
    return {
        name: value for name, value in form_for(study, channel, **terms).data.items() if value is not None
    }


def test_only_admins_reach_money_and_worker_ids(
    study, boss, mturk, researcher, annotator, outsider, client_of
):
    hits = recruit(study, "mturk")
    order(boss, hits, "publish")
    do_hit(mturk, "ASECRET")
    ask_mturk(boss, hits)
    order(boss, hits, "approve", whom="owed")
    assert all("ASECRET" in boss.get(url(hits, page)).text for page in ("submissions", "ledger"))

    for user in (researcher, annotator, outsider):
        client = client_of(user)
        assert {client.post(url(hits, *page)).status_code for page in MONEY_PAGES} == {404}
        assert {client.get(tab(study, "new", channel)).status_code for channel in ("mturk", "prolific")} == {
            404
        }
        for page in (client.get(tab(study)), client.get(url(hits, "detail"))):
            assert page.status_code == (200 if user == researcher else 404) and "ASECRET" not in page.text
    logs = [
        *study.events.values_list("text", flat=True),
        *study.project.jobs.values_list("log__text", "error"),
    ]
    assert "ASECRET" not in str(logs)


def test_a_recruitment_and_its_submissions_are_reached_only_through_their_own_study(study, project, boss):
    ours, theirs = recruit(study, "link"), recruit(make_study(project, "complexity"), "link")
    sent = {"chosen": theirs.submissions.create(person="1").pk, "amount": "1", "reason": "Thanks"}

    assert boss.get(tab(study, "detail", theirs.pk)).status_code == 404
    assert "no submission" in notices(boss.post(url(ours, "order", "bonus"), sent, follow=True))


def test_a_researcher_makes_links_but_sets_no_pay(study, researcher, client_of):
    client_of(researcher).post(tab(study, "new", "link"), filled(study, "link", **PAID))

    assert Recruitment.objects.get().reward == 0


def test_prolific_is_set_up_only_after_its_cost_is_confirmed(study, boss):
    address = tab(study, "new", "prolific")
    shown = boss.post(address, filled(study, "prolific", reward="0.30", currency="GBP", hourly_floor="9"))

    assert all(sum in shown.text for sum in ("£2.40", "£0.80", "£3.20")) and not Recruitment.objects.exists()
    assert "pays £6.00 an hour, below the floor of £9.00" in notices(shown)
    assert 'value="0.30"' in boss.post(address, hidden_fields(shown) | {"revise": ""}).text

    page = boss.post(address, hidden_fields(shown) | {"confirm": ""}, follow=True)
    assert "PROLIFIC_PID={{%PROLIFIC_PID%}}" in page.text and Recruitment.objects.get().done_code in page.text


@pytest.mark.parametrize(
    ("channel", "terms", "field"),
    [
        ("link", {"identity": "parameter"}, "id_parameter"),
        ("link", {"done_url": "javascript:alert(1)"}, "done_url"),
        ("link", {"done_url": "https://{id}.example.org/"}, "done_url"),
        ("link", {"done_code": "THANKS"}, "task_size"),
        ("link", {"task_size": 5, **PAID}, "own_codes"),
        ("prolific", {"done_code": "SAME", "no_work_code": "SAME"}, "__all__"),
        ("prolific", {"reward": "0"}, "reward"),
        ("prolific", {"task_size": ""}, "task_size"),
        ("mturk", {"reward": "0.505"}, "reward"),
        ("mturk", {"reward": "-1"}, "reward"),
        ("mturk", {"countries": "US, UK"}, "countries"),
        ("mturk", {"countries": "Canada"}, "countries"),
        ("mturk", {"title": "x" * 129}, "title"),
        ("mturk", {"duration_minutes": 2}, "duration_minutes"),
        ("mturk", {"auto_approve_days": 31}, "auto_approve_days"),
        ("mturk", {"marketplace": "http://elsewhere.invalid"}, "marketplace"),
    ],
)
def test_terms_that_could_not_work_are_refused_at_their_field(project, channel, terms, field):
    assert list(form_for(make_study(project, "simplification", sources=1), channel, **terms).errors) == [
        field
    ]


def test_a_used_link_keeps_its_way_of_telling_people_apart_and_cannot_be_deleted(study, boss):
    link = recruit(study, "link", identity="parameter", id_parameter="pid")
    enter(f"{link.entry_path}?pid=1", items=0)

    boss.post(url(link, "edit"), filled(study, "link", name="Renamed", id_parameter="other"))

    assert "stays on record" in notices(boss.post(url(link, "change", "delete"), follow=True))
    assert list(Recruitment.objects.values_list("name", "identity", "id_parameter")) == [
        ("Renamed", "parameter", "pid")
    ]


def test_a_draft_is_deleted_with_its_recruitments(project):
    draft = make_study(project, "complexity", launch=False)
    recruit(draft, "mturk")

    delete_study(draft)

    assert not Recruitment.objects.exists()


def test_ids_and_names_stay_text(study, boss):
    link = recruit(study, "link", name="<i>Class</i>", identity="parameter", id_parameter="pid")
    enter(f"{link.entry_path}?pid=x<i>y", items=0)

    found = boss.get(url(link, "submissions"), {"search": "x<i"})

    assert "x&lt;i&gt;y" in found.text and "<i>" not in found.text + boss.get(tab(study)).text


def test_the_lists_take_the_same_queries_however_many_people_came(study, boss):
    link = recruit(study, "link", identity="parameter", id_parameter="pid", **PAID)
    overview = reverse("crowd:overview", args=[study.project.slug, study.pk])

    def queries_after(*people):
        for person in people:
            enter(f"{link.entry_path}?pid={person}")
        confirm(boss, link, "approve", whom="owed")
        counts = []
        for address in (overview, *(url(link, name) for name in ("detail", "submissions", "ledger"))):
            with CaptureQueriesContext(connection) as made:
                assert boss.get(address).status_code == 200
            counts.append(len(made))
        return counts

    with_one = queries_after("a")
    assert queries_after("b", "c") == with_one and max(with_one) <= 20


def test_paid_personal_links_are_for_admins_alone(study, researcher, client_of, boss):
    paid = recruit(study, "link", identity="personal", **PAID)
    link, client = paid.personal_links.create(person="Ada"), client_of(researcher)

    assert [link.key in each.get(url(paid, "detail")).text for each in (boss, client)] == [True, False]
    assert client.get(url(paid, "links")).status_code == 404
    assert client.post(url(paid, "replace-link", link.pk)).status_code == 404
