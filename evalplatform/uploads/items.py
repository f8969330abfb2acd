"""What the staged ratings are about: items of the study, or new ones."""

import sqlite3
from collections import defaultdict
from itertools import groupby, islice

from evalplatform.corpus.models import Batch, Output
from evalplatform.corpus.segments import output_paragraphs, source_paragraphs
from evalplatform.intake.errors import IntakeError, quote
from evalplatform.intake.text import clean_text
from evalplatform.studies.items import PlannedItem, store_items, tags_of
from evalplatform.studies.models import Item, ItemOutput, Study
from evalplatform.uploads.stage import CHUNK, WHOLE, Stage

# An output is known by its id in the project or, while it has none, by minus its number in the stage.
_SHOWN = """
SELECT w.n, w.span, w.key, a.text, a.source, b.source AS source_b,
    coalesce(a.id, -a.n) AS a, coalesce(b.id, -b.n) AS b,
    a.state AS a_state, a.cause AS a_cause, b.state AS b_state, b.cause AS b_cause
FROM shown w CROSS JOIN output a ON a.n = w.output LEFT JOIN output b ON b.n = w.output_b ORDER BY w.n
"""

Links = dict[tuple[int, int], dict[int, int]]


def compare_items(stage: Stage, study: Study | None) -> None:
    """Run after `compare_outputs`. Gives each row of `shown` its item, or a fault."""
    for rows in stage.chunks(_SHOWN):
        ids = {row[side] for row in rows for side in "ab" if (row[side] or 0) > 0}
        links = _stored_links(study, ids)
        needs_texts = any(row["key"] or row["b"] or row["span"] != WHOLE for row in rows)
        outputs = _load(ids) if needs_texts else {}
        for row in rows:
            side = next((side for side in "ab" if row[f"{side}_state"] in ("fault", "conflict")), None)
            verdict: tuple[int | None, bool, str, str]
            try:
                if side:
                    verdict = (None, False, row[f"{side}_state"], row[f"{side}_cause"])
                else:
                    verdict = (*_find_item(stage, row, study, links, outputs), "found", "")
            except IntakeError as bad:
                verdict = (None, False, "fault", bad.cause)
            stage.db.execute(
                "UPDATE shown SET item = ?, swapped = ?, state = ?, cause = ? WHERE n = ?",
                (*verdict, row["n"]),
            )


def _stored_links(study: Study | None, output_ids: set[int]) -> Links:
    """For each output and paragraph, the study's items that show it, with its position there."""
    links: Links = defaultdict(dict)
    if study:
        stored = ItemOutput.objects.filter(output__in=output_ids).order_by("item")
        columns = ("output", "item", "position", "item__span", "item__study", "item__kind")
        for output, item, position, span, study_id, kind in stored.values_list(*columns):
            if study_id == study.pk and kind == Item.Kind.REGULAR:
                links[output, WHOLE if span is None else span][item] = position
    return links


def _load(ids: set[int]) -> dict[int, Output]:
    return Output.objects.select_related("source", "system").defer("provenance").in_bulk(ids)


def _find_item(
    stage: Stage, row: sqlite3.Row, study: Study | None, links: Links, outputs: dict[int, Output]
) -> tuple[int, bool]:
    """The item's number in the stage, and whether the row has its two outputs the other way round."""
    a, b, span = row["a"], row["b"], row["span"]
    if a == b:
        raise IntakeError("both sides of the pair are the same output")
    if a in outputs and b in outputs and outputs[a].source_id != outputs[b].source_id:
        raise IntakeError("the two outputs belong to different sources")
    for item, position in links[a, span].items():
        if b is None or links[b, span].get(item) == 1 - position:
            return _add_item(stage, f"i:{item}", a, "", item)["n"], position == 1
    if study and study.state != Study.State.CLOSED:
        raise IntakeError(
            f"this is not an item of {quote(study.name)}, and only a closed study takes new ones"
        )
    texts = [_extract(outputs[pk], span)[1] if pk in outputs else row["text"] for pk in (a, b) if pk]
    if b is not None:
        pair = _add_item(stage, f"p:{min(a, b)}:{max(a, b)}:{span}", a, "")
        return pair["n"], pair["first"] != a
    if not row["key"]:
        return _add_item(stage, f"o:{a}:{span}", a, "")["n"], False
    shows = f"{row['source']}:{span}:{clean_text(texts[0])}"
    merged = _add_item(stage, f"k:{row['key']}", a, shows)
    if merged["text"] != shows:
        raise IntakeError(f"the item {quote(row['key'])} shows another text in an earlier row")
    return merged["n"], False


def _add_item(stage: Stage, name: str, first: int, text: str, stored: int | None = None) -> sqlite3.Row:
    stage.db.execute(
        "INSERT OR IGNORE INTO item (name, first, text, id, state) VALUES (?, ?, ?, ?, ?)",
        (name, first, text, stored, "found" if stored else "new"),
    )
    return stage.db.execute("SELECT * FROM item WHERE name = ?", (name,)).fetchone()


def _extract(output: Output, span: int) -> tuple[str, str]:
    """The source's text and the output's, whole or for one paragraph."""
    if span == WHOLE:
        return output.source.text, output.text
    paragraphs = source_paragraphs(output.source)
    written = output_paragraphs(output, len(paragraphs))
    if written is None or span >= len(paragraphs):
        raise IntakeError(
            f"the output has no paragraph {span} (counted from 0) that lines up with its source"
        )
    return paragraphs[span], written[span]


def store_new_items(stage: Stage, study: Study, batch: Batch) -> None:
    rows = stage.db.execute(
        "SELECT i.n, w.span, w.swapped, a.id AS a, b.id AS b FROM shown w JOIN item i ON i.n = w.item "
        "JOIN output a ON a.n = w.output LEFT JOIN output b ON b.n = w.output_b "
        "WHERE i.state = 'new' ORDER BY i.n + 0, w.n"
    )
    groups = (list(group) for _, group in groupby(rows, key=lambda row: row["n"]))
    systems = set()
    while chunk := list(islice(groups, CHUNK)):
        outputs = _load({row[side] for group in chunk for row in group for side in "ab" if row[side]})
        systems |= {output.system_id for output in outputs.values()}
        items = store_items(study, [_plan_item(group, outputs) for group in chunk], batch)
        numbers = [(item.pk, group[0]["n"]) for item, group in zip(items, chunk, strict=True)]
        stage.db.executemany("UPDATE item SET id = ? WHERE n = ?", numbers)
    study.systems.add(*systems)


def _plan_item(rows: list[sqlite3.Row], outputs: dict[int, Output]) -> PlannedItem:
    first, span = rows[0], rows[0]["span"]
    if first["b"]:
        sides = [[outputs[first["a"]]], [outputs[first["b"]]]]
    else:
        sides = [[outputs[pk] for pk in dict.fromkeys(row["a"] for row in rows)]]
    extracts = [_extract(side[0], span) for side in sides]
    source, texts = sides[0][0].source, [text for _, text in extracts]
    return PlannedItem(source, None if span == WHOLE else span, extracts[0][0], texts, sides, tags_of(source))
