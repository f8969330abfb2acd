"""Template tags that every page may use without loading them."""

from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from evalplatform.web.markdown import render_markdown

register = template.Library()


@register.simple_tag(takes_context=True)
def nav_link(
    context: template.Context, label: str, view: str, *args: Any, within: str = "", unless: str = ""
) -> str:
    """A link that is marked current on its own page, and on those whose view name starts with `within`."""
    url = reverse(view, args=args)
    current = context["request"].resolver_match.view_name
    if current == view or (current.startswith(tuple(within.split())) and current != unless):
        return format_html('<a href="{}" aria-current="page">{}</a>', url, label)
    return format_html('<a href="{}">{}</a>', url, label)


@register.filter
def markdown(text: str) -> SafeString:
    return render_markdown(text)


@register.filter
def inline_markdown(text: str) -> SafeString:
    return render_markdown(text, inline=True)
