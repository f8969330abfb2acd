import pytest

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.glossaries import read_glossary

PAGE = """
<dl><dt>Site menu</dt><dd>Not part of the glossary.</dd></dl>
<dl class="glossary">
<dt><dfn><a href="x">&Aring;ngstr&ouml;m</a></dfn></dt>
<dd><div class="hatnote">Main page elsewhere</div></dd>
<dd>Also written Å.</dd>
<dd>A&nbsp;unit of <a href="y">length</a>.<sup class="reference">[3]</sup><img alt="ruler"></dd>
<dt>boiling</dt><dd>See vaporisation.</dd>
<dt>unfinished</dt>
<dt>salt</dt></dl>
<p>&nbsp;</p>
<dl class="glossary"><dd>1.&nbsp; A compound of ions, like CaCl<sub>2</sub>.</dd><dd>2. A seasoning.</dd></dl>
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_page_gives_each_term_its_first_real_definition(tmp_path, encoding):
    (tmp_path / "chemistry.html").write_text(PAGE, encoding=encoding)
    assert read_glossary(tmp_path / "chemistry.html") == [
        ("Ångström", "A unit of length.", "chemistry"),
        ("salt", "A compound of ions, like CaCl2.", "chemistry"),
    ]


def test_a_scraped_table_loses_its_footnotes_links_and_stray_spaces(tmp_path):
    (tmp_path / "cs.csv").write_text(
        "Term;Definition\n"
        "heap;1.  A tree [ 4 ] ( see https://example.org/heap ) , kept in order . 2.  Free memory .\n"
        "null;Hoare 's mistake . [ citation needed ]\n"
        "array;A list such as a[0] or [ x ] .\n"
    )
    assert [entry[:2] for entry in read_glossary(tmp_path / "cs.csv")] == [
        ("heap", "A tree (see), kept in order."),
        ("null", "Hoare's mistake."),
        ("array", "A list such as a[0] or [ x ]."),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.html", "<p>No glossary.</p>", "holds no definitions"),
        ("a.csv", "name,size\nheap,3\n", "needs the columns term and definition. It has: name, size"),
    ],
)
def test_a_file_without_a_glossary_says_what_one_looks_like(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(IntakeError, match=message):
        read_glossary(tmp_path / name)


def test_real_terms_keep_their_own_definitions_where_lists_are_uneven(shared):
    entries = read_glossary(shared / "data/wikipedia-glossaries/glossary_of_chemistry.html")
    definitions = {entry.term: entry.definition for entry in entries}
    assert definitions["Brønsted–Lowry acid"] == "Any chemical species that readily donates a proton."
    assert "Brownian motion" not in definitions
