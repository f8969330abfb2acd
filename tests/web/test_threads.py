"""The web server has threads, and a process's first requests arrive together."""

import importlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import mdurl
import pytest
from django.test import Client
from django.urls import reverse

from evalplatform.api.schema import build_schema
from evalplatform.modelling.curves import draw_curve
from evalplatform.results.paper.figures import Figure, render
from evalplatform.web import markdown


@pytest.fixture(autouse=True)
def restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def at_once(calls):
    start = Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_the_first_raters_of_a_process_all_get_their_instructions():
    expected = (
        '<h1 dir="auto">Read</h1>\n<p dir="auto"><strong>Twice</strong>, and see '
        '<a href="/a%20b" target="_blank" rel="noopener noreferrer">this</a></p>\n'
    )
    for _ in range(150):
        # Both libraries fill their tables on first use.
        importlib.reload(markdown)
        mdurl._encode.encode_cache.clear()
        call = partial(markdown.render_markdown, "# Read\n\n**Twice**, and see [this](</a b>)")
        assert at_once([call] * 8) == [expected] * 8


def test_the_api_s_description_is_the_same_for_all_who_ask_first():
    def a_moment_later():
        time.sleep(0.05)
        return fetch()

    def fetch():
        return Client().get(reverse("api:schema")).json()

    build_schema.cache_clear()
    first, second = at_once([fetch, a_moment_later])
    assert first["info"]["title"] == "evalplatform"
    assert first == second == fetch()


def test_a_loss_curve_does_not_take_the_style_of_a_figure_drawn_beside_it():
    curve = {"train": [[1, 2.0], [2, 1.0]], "validation": []}
    figure = Figure("A line", "", lambda canvas: canvas.subplots().plot([1, 2]), 2)

    def styles(svg):
        return sorted(part.split(b'"')[0] for part in svg.split(b'style="')[1:])

    alone = styles(draw_curve(curve))
    drawn = at_once([partial(draw_curve, curve), partial(render, figure, "svg")] * 2)
    assert [styles(svg) for svg in drawn[::2]] == [alone] * 2
