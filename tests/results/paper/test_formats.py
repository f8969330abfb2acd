import csv
import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from evalplatform.results.paper import table as t
from evalplatform.results.paper.catalogue import question_exhibits, study_exhibits
from evalplatform.results.paper.formats import as_csv, as_latex, as_markdown, latex_text
from evalplatform.results.paper.methods_text import methods_paragraph
from evalplatform.results.paper.table import Cell, Column, Row, Table
from evalplatform.results.selection import analyse_study
from evalplatform.results.study_facts import study_facts
from tests.factories import add_ratings, make_study
from tests.results.studies import dice, url, words

NAME = "a_b & 50%"
AWKWARD = [
    NAME,
    r"\input{x} #1 $y^2$ ~",
    "[1] *new* <b>|</b>",
    "(Ô → LED) 中文 ą 🙂",
    "=SUM(A1)",
    "a--b\nc `d`",
]
TABLE = Table(
    f"About {NAME}",
    [t.text_column("System"), Column("Mean", group=NAME), t.interval_column(group=NAME)],
    [Row([Cell(name), t.number(-1 / 3), t.interval((-0.5, 0.125))]) for name in AWKWARD],
    AWKWARD,
)


def test_exported_latex_compiles_whatever_the_systems_are_called(project, researcher, client_of, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on the PATH")
    systems = [(NAME, "high"), (NAME, "low"), (AWKWARD[2], "")]
    study = make_study(project, "factuality", 6, systems)
    for item in study.items.all():
        item.tags = {"level_%": "0_2" if item.source_id % 2 else "#3"}
        item.save()
    for rater in ("r_1", "r&2"):
        add_ratings(
            study,
            rater,
            lambda i, r=rater: {"incorrect": dice(r, i.rank) % 2, "extent": 1 + dice(i.rank, r) % 4},
            origin="collected",
        )
    analysis = analyse_study(study)
    exhibits = [*study_exhibits(analysis), *question_exhibits(analysis.questions["incorrect"])]
    parts = [as_latex(each.content) for each in exhibits if isinstance(each.content, Table)]
    parts += [client_of(researcher).get(url(study, "exhibit", "summary", "tex")).text, as_latex(TABLE)]
    parts.append(latex_text(methods_paragraph(analysis, study_facts(study))))
    body = "\\clearpage\n".join(parts)
    source = (
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\n\\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert run.returncode == 0, run.stdout.decode(errors="replace")[-1500:]
    assert r"a\_b \& 50\%" in parts[0]
    assert len(parts) > 12


def test_markdown_shows_names_as_they_were_written():
    html = MarkdownIt().enable("table").render(as_markdown(TABLE))
    first_cells = [words(row.split("</td>")[0]) for row in html.split("<tbody>")[1].split("<tr>")[1:]]
    assert first_cells == [" ".join(name.split()) for name in AWKWARD]


def test_csv_has_unrounded_numbers_and_no_formulas():
    header, *rows = csv.reader(io.StringIO(as_csv(TABLE)))
    assert header == ["System", f"{NAME}: Mean", f"{NAME}: 95% interval low", f"{NAME}: 95% interval high"]
    assert rows[4] == ["'=SUM(A1)", repr(-1 / 3), "-0.5", "0.125"]
