"""From a file of outputs to ratings, with only the command line and HTTP."""

import re

from tests.installation import ROOT

SAMPLE = "Sample"


def set_up_study(evalplatform):
    """Given a function that runs a command and gives its output, give the link that raters open."""
    outputs = ROOT / "evalplatform/demo/samples/definitions.csv"
    evalplatform("project", "create", "Lab")
    evalplatform("upload", outputs, "--kind=outputs", f"--dataset={SAMPLE}", "--dataset-kind=terms")
    design = ("--protocol=fluency-relevance", f"--dataset={SAMPLE}", "--sample-size=2")
    evalplatform("study", "create", "First", *design)
    evalplatform("study", "launch", "First")
    return re.search(r"http\S+/join/[\w-]+/", evalplatform("crowd", "add", "link", "1"))[0]


def rate_through_link(http, link, name, items=1000):
    """Give 3 for fluency and 2 for relevance. Returns the address at which the rater stopped."""
    page = http.post(link, data={"ticket": name}, follow_redirects=True).raise_for_status()
    while items and "data-ending" not in page.text:
        items -= page.url.path.split("/")[-2].isdigit()
        answers = {"consent": "yes", "fluency": 3, "relevance": 2}
        page = http.post(page.url, data=answers, follow_redirects=True).raise_for_status()
    return str(page.url)
