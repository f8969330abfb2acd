import re

import pytest
from django.conf import settings
from django.http import HttpResponse
from django.test import Client

from evalplatform.studies.visits import member_participant, open_visit, visit_token
from evalplatform.web.middleware import content_security_policy
from tests.factories import make_study

pytestmark = pytest.mark.once


def policy_of(response):
    return dict(part.strip().split(" ", 1) for part in response["Content-Security-Policy"].split(";"))


@pytest.mark.parametrize("path", ["/sign-in/", "/no-such-page/", "/p/plain-words/studies/"])
def test_pages_run_only_their_own_scripts_and_cannot_be_framed(client_of, researcher, path):
    policy = policy_of(client_of(researcher).get(path))
    assert (policy["default-src"], policy["frame-ancestors"]) == ("'none'", "'none'")
    assert policy["script-src"] == policy["style-src"] == policy["form-action"] == "'self'"


def test_a_raters_page_can_be_framed_and_can_post_to_a_marketplace(project, annotator):
    visit = open_visit(make_study(project), member_participant(project, annotator))
    page = Client().get(f"/r/{visit_token(visit)}/", follow=True)
    assert policy_of(page)["script-src"] == "'self'"
    assert not {"frame-ancestors", "form-action"} & policy_of(page).keys()
    assert "X-Frame-Options" not in page


def test_the_protocol_preview_can_be_framed_by_its_editor_alone(client_of, researcher):
    preview = client_of(researcher).post("/p/plain-words/protocol-preview/", {"text": ""})
    assert policy_of(preview)["frame-ancestors"] == "'self'"


def test_a_views_own_policy_is_kept(rf):
    own = HttpResponse(headers={"Content-Security-Policy": "sandbox"})
    assert content_security_policy(lambda request: own)(rf.get("/"))["Content-Security-Policy"] == "sandbox"


def test_no_served_template_needs_what_the_policy_forbids():
    inline = re.compile(r"<style|\s(style|on[a-z]+|hx-on[\w:-]*)=|<script(?![^>]*(src=|application/json))")
    templates = {path: path.read_text() for path in (settings.ASSETS_DIR / "templates").rglob("*.html")}
    # A file that is downloaded brings its own policy.
    served = {path: text for path, text in templates.items() if "Content-Security-Policy" not in text}
    assert len(served) > 50
    assert [path.name for path, text in served.items() if inline.search(text)] == []


@pytest.mark.parametrize("path", ["/p/a%00b/", "/sign-in/?next=%00"])
def test_an_address_with_a_nul_is_refused(path):
    assert Client().get(path).status_code == 400


def test_a_wrong_host_name_and_a_stale_form_get_pages_that_say_what_to_do(db):
    assert "EVALPLATFORM_URL" in Client().get("/sign-in/", headers={"host": "other.example"}).text
    assert "reload the page" in Client(enforce_csrf_checks=True).post("/sign-in/").text
