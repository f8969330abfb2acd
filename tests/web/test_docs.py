"""The manual keeps up with the code."""

import re
import shlex
from urllib.parse import unquote, urlsplit

from django.core.management import get_commands, load_command_class
from markdown_it import MarkdownIt

from evalplatform.operations.checks import VARIABLES
from tests.installation import ROOT

COMMANDS = {name: app for name, app in get_commands().items() if app.startswith("evalplatform.")}
MARKDOWN = MarkdownIt("commonmark").enable("table")


def rows_of(page):
    """The cells of each table row that starts with a name in backticks."""
    lines = (ROOT / page).read_text().splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| `")]


def test_every_setting_is_documented_and_known_to_the_spelling_check():
    code = "".join(
        path.read_text() for top in ("evalplatform", "generation") for path in (ROOT / top).rglob("*.py")
    )
    read = set(re.findall(r'(?:read_\w+|environ\.get|getenv)\(\s*"([A-Z0-9_]+)"|environ\["(\w+)"\]', code))
    read = {name for pair in read for name in pair if name} - {"DJANGO_SETTINGS_MODULE"}
    compose = re.findall(r"\$\{(\w+)", "".join(path.read_text() for path in ROOT.glob("docker/*.yaml")))
    documented = {name for row in rows_of("docs/admins/settings.md") for name in re.findall(r"\w+", row[0])}

    assert read | set(compose) <= documented
    for names in (read, documented):
        assert {name for name in names if name.startswith("EVALPLATFORM_")} == set(VARIABLES)


def test_every_command_is_documented_with_an_example_that_it_accepts():
    examples = {name.strip("`"): example.strip("`") for name, _, example in rows_of("docs/commands.md")}
    assert examples.keys() == COMMANDS.keys()
    for name, example in examples.items():
        load_command_class(COMMANDS[name], name).create_parser("", name).parse_args(shlex.split(example))


def anchors_of(page):
    tokens = MARKDOWN.parse(page.read_text())
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        inline = (child for token in MARKDOWN.parse(page.read_text()) for child in token.children or [])
        for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in inline)):
            parts = urlsplit(link)
            target = page.parent / unquote(parts.path) if parts.path else page
            if parts.scheme:
                continue
            if not target.exists() or (parts.fragment and unquote(parts.fragment) not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken, "\n".join(broken)
