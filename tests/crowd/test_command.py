import io
import json
from decimal import Decimal

import pytest
from django.core.management import call_command

from evalplatform.crowd.models import Recruitment
from evalplatform.errors import Refusal
from tests.crowd.stand_ins.prolific import export_of, ids
from tests.crowd.steps import do_hit, enter

PAID = ("--reward", "0.50", "--expected-minutes", "3")


def crowd(*arguments):
    printed = io.StringIO()
    call_command("crowd", *map(str, arguments), "--json", stdout=printed, stderr=io.StringIO())
    return json.loads(printed.getvalue())


def test_hits_are_published_and_paid_only_with_a_yes(study, mturk):
    hits = crowd("add", "mturk", study.pk, *PAID, "--countries", "english-speaking")["id"]
    with pytest.raises(Refusal, match="Add --yes"):
        crowd("publish", hits)
    assert not mturk.calls

    crowd("publish", hits, "--yes")
    with pytest.raises(Refusal, match="already cover"):
        crowd("publish", hits, "--yes")
    do_hit(mturk, "AONE")
    do_hit(mturk, "ATWO")
    crowd("reconcile", hits)
    crowd("reject", hits, "--person", "ATWO", "--reason", "A test.", "--yes")
    crowd("approve", hits, "--yes")
    crowd("bonus", hits, "--person", "AONE", "--amount", "0.25", "--reason", "Thanks", "--yes")
    standing = crowd("expire", hits)

    assert mturk.received == {"AONE": Decimal("0.75")} and standing["spent"] == "0.90"
    assert [row["kind"] for row in crowd("ledger", hits)] == ["hit", "rejection", "reward", "bonus"]


def test_a_prolific_study_is_set_up_reconciled_and_listed_for_approval(study, prolific, tmp_path):
    added = crowd("add", "prolific", study.pk, *PAID, "--yes")
    prolific.study_url = added["address"]
    assert added["done_code"] in enter(prolific.address_for(1)).text
    (tmp_path / "export.csv").write_text(export_of({1: "AWAITING REVIEW", 2: "RETURNED"}), newline="")

    report = crowd("reconcile", added["id"], tmp_path / "export.csv")

    assert report["statuses"] == {"submitted": 1, "returned": 1}
    assert crowd("approve", added["id"]) == [ids(1)[0]]


def test_personal_links_are_made_from_a_file(study, tmp_path):
    (tmp_path / "names.txt").write_bytes("\ufeffrater 1\r\n\r\nrater 2\r\n".encode())
    link = crowd("add", "link", study.pk, "--identity", "personal")["id"]

    made = crowd("links", link, tmp_path / "names.txt")

    assert [row["person"] for row in made] == ["rater 1", "rater 2"]
    assert (
        "3 ratings are saved" in enter(made[0]["link"]).text and crowd("list", study.pk)[0]["finished"] == 1
    )


def test_a_wrong_value_is_named_by_its_flag(study):
    with pytest.raises(Refusal, match="--expected-minutes: This field is required"):
        crowd("add", "mturk", study.pk, "--reward", "1")
    assert not Recruitment.objects.exists()
