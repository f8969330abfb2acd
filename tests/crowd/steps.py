"""What researchers and raters do, through the pages."""

import re
from html import unescape

from django.core.files.uploadedfile import SimpleUploadedFile
from django.forms import model_to_dict
from django.test import Client
from django.urls import reverse

from evalplatform.crowd.forms import FORMS, draft_recruitment
from evalplatform.crowd.recruiting import save_recruitment
from evalplatform.crowd.standing import entry_address
from evalplatform.jobs.models import Job
from evalplatform.jobs.runner import run_job
from evalplatform.studies.models import Rating
from tests.crowd.stand_ins.prolific import export_of

PAID = {"reward": "0.50", "expected_minutes": "3"}
ABOUT_ME = {"age": "20-29", "english": "Elementary", "education": "College", "stem_courses": "0"}
CAREFUL = {"complexity": "1", "difficulty": "3", "fluency": "1", "adequacy": "1", "simplicity": "0"}


def form_for(study, channel, **terms):
    draft = draft_recruitment(study, channel)
    return FORMS[channel](model_to_dict(draft) | ({} if channel == "link" else PAID) | terms, instance=draft)


def recruit(study, channel, **terms):
    form = form_for(study, channel, **terms)
    assert form.is_valid(), form.errors
    save_recruitment(form.instance)
    return form.instance


def recruit_on_prolific(study, prolific, **terms):
    recruitment = recruit(study, "prolific", **terms)
    prolific.study_url = entry_address(recruitment, f"http://testserver{recruitment.entry_path}")
    return recruitment


def url(recruitment, name, *more):
    study = recruitment.study
    return reverse(f"crowd:{name}", args=[study.project.slug, study.pk, recruitment.pk, *more])


def hidden_fields(response):
    found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', response.text)
    return {name: unescape(value) for name, value in found}


def work(response, items=None, answers=CAREFUL, consent="yes"):
    """Go on from a rater's page to the end, or stop at the item after the first `items`."""
    browser, rated = Client(), 0
    while True:
        path = response.request["PATH_INFO"]
        step = path.split("/")[-2]
        forms = {"consent": {"consent": consent}, "demographics": ABOUT_ME, "instructions": {}}
        if (
            not path.startswith("/r/")
            or 'data-ending="' in response.text
            or (step.isdigit() and rated == items)
        ):
            return response
        rated += step.isdigit()
        response = browser.post(path, forms.get(step, answers), follow=True)
        assert response.status_code == 200


def enter(address, **how):
    return work(Client().get(address, follow=True), **how)


def do_hit(mturk, worker, hit_id=None, **how):
    assignment = mturk.accept(worker, hit_id)
    assert mturk.submit(hidden_fields(enter(mturk.frame_address(assignment=assignment), **how)))
    return assignment


def finish_job(response):
    """Run the job to which a page has just led, and give it as it ended."""
    job_id = int(re.fullmatch(r".*/jobs/(\d+)/", response.url)[1])
    run_job(job_id)
    return Job.objects.get(pk=job_id)


def confirm(boss, recruitment, verb, **sent):
    """Ask for an order, and accept its cost."""
    address = url(recruitment, "order", verb)
    shown = boss.post(address, sent, follow=True)
    assert "fingerprint" in shown.text, notices(shown)
    return boss.post(address, hidden_fields(shown))


def order(boss, recruitment, verb, **sent):
    return finish_job(confirm(boss, recruitment, verb, **sent))


def ask_mturk(boss, recruitment, verb="reconcile"):
    return finish_job(boss.post(url(recruitment, "mturk", verb)))


def upload(boss, recruitment, rows, leave_out=True):
    export = SimpleUploadedFile("export.csv", export_of(rows).encode())
    sent = {"export": export} | ({"leave_out": "on"} if leave_out else {})
    return boss.post(url(recruitment, "export"), sent, follow=True)


def notices(response):
    return " ".join(
        map(unescape, re.findall(r'<p class="notice (?:error|success|warning)[^>]*>(.*?)</p>', response.text))
    )


def statuses(recruitment):
    return dict(recruitment.submissions.values_list("person", "status"))


def states(recruitment, kind):
    return list(recruitment.ledger.filter(kind=kind).order_by("pk").values_list("state", flat=True))


def held_by(person):
    return Rating.objects.filter(enrolment__participant__external_id=person, state="held").count()
