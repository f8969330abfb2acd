"""Using the pages as a browser would."""

from django.urls import reverse
from lxml import html


def url(name, *arguments):
    return reverse(f"modelling:{name}", args=["plain-words", *arguments])


def send_form(client, address, **changes):
    """Post the page's own form as a browser would, with its initial values."""
    [form] = html.fromstring(client.get(address).text).xpath("//main//form[@method='post']")
    values = {}
    for name, value in form.form_values():
        # A browser drops the line break that follows <textarea>, and sends the others as CRLF.
        values.setdefault(name, []).append(value.removeprefix("\n").replace("\n", "\r\n"))
    return client.post(address, values | changes)
