"""Small files in the layouts that the document import reads."""

import csv

# A sentence for each operation, with what it becomes.
STORY = [
    (0, "The dog {} can go.", ["The dog {} can go."]),
    (0, "Vapour condenses at night.", []),
    (1, "Ice grows and falls.", ["Ice grows.", "It falls."]),
    (1, "Magma reaches the surface.", ["Hot rock flows."]),
]
PLAN = ["copy", "delete", "split", "rephrase"]


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def sentence_file(path, articles=10, levels=((0, 2),), story=STORY):
    """The authors' layout for Newsela-auto, without its label column."""
    header = ["title", "pair_id", "c_id", "s_level", "para_id", "sent_id", "complex", "simple"]
    rows = [
        [
            f"Story {n}",
            f"{n}/{start}-{end}",
            f"story{n}.en-{start}",
            end,
            paragraph,
            index,
            text.format(n),
            [one.format(n) for one in simple],
        ]
        for n in range(articles)
        for start, end in levels
        for index, (paragraph, text, simple) in enumerate(story)
    ]
    return write_csv(path, header, rows)
