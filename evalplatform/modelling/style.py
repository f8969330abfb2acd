"""Style corpora and word lists: what controllers learn from, and complexity is measured against."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.db import IntegrityError, transaction

from evalplatform.accounts.models import Project, User
from evalplatform.errors import Refusal
from evalplatform.intake.style_corpus import Passage, read_style_passages
from evalplatform.intake.wordlists import read_wordlist
from evalplatform.jobs.actions import start_job
from evalplatform.jobs.models import Job
from evalplatform.jobs.run import JobRun
from evalplatform.modelling.models import StyleCorpus, StyleSentence, WordList
from evalplatform.modelling.names import clean_name
from evalplatform.modelling.stash import Incoming, discard_stash, stash_files, stashed_paths
from generation.data import style
from generation.data.splits import SPLITS, TRAIN


def start_style_import(
    project: Project,
    name: str,
    journal: Sequence[Incoming],
    news: Sequence[Incoming],
    *,
    column: str = "",
    seed: int = 0,
    user: User | None = None,
) -> Job:
    name = clean_name(name, "style corpus")
    if project.style_corpora.filter(name=name).exists():
        raise Refusal(_taken("style corpus", name))
    files = {style.JOURNAL: stash_files(journal), style.NEWS: stash_files(news)}
    params = {"name": name, "column": column, "seed": seed, **files}
    return start_job(project, "import-style", params, title=f"Import the style corpus {name}", user=user)


def import_style(run: JobRun) -> dict[str, Any]:
    if "summary" not in run.job.result:
        journal, news = (_read_side(run, side) for side in (style.JOURNAL, style.NEWS))
        total = len(journal) + len(news)
        sentences = style.build_style_corpus(
            journal, news, run.params["seed"], lambda done: run.progress(done, total, "Splitting sentences")
        )
        with run.chunk():
            corpus = store_style_corpus(run.job.project, run.params["name"], sentences)
            sizes = " and ".join(f"{sum(corpus.counts[side].values()):,} {side}" for side in style.SIDES)
            run.save_result(corpus=corpus.pk, counts=corpus.counts, summary=f"Kept {sizes} sentences.")
    discard_stash(run.params[style.JOURNAL] + run.params[style.NEWS])
    return {}


def _read_side(run: JobRun, side: str) -> list[Passage]:
    passages = []
    for path in stashed_paths(run.params[side]):
        run.progress(0, 1, f"Reading {path.name}")
        found = read_style_passages(path, run.params["column"])
        run.log(f"{path.name}: {len(found):,} {side} passages. The first begins: {found[0].text[:80]}")
        passages += found
    return passages


@transaction.atomic
def store_style_corpus(project: Project, name: str, sentences: Sequence[style.StyleSentence]) -> StyleCorpus:
    found = Counter((sentence.side, sentence.split) for sentence in sentences)
    for side in style.SIDES:
        if not found[side, TRAIN]:
            raise Refusal(
                f"The {side} side has no training sentences of its own with {style.MINIMUM_WORDS} words "
                "or more. Add more documents, and check that the two sides' files differ."
            )
    counts = {side: {split: found[side, split] for split in SPLITS} for side in style.SIDES}
    try:
        corpus = StyleCorpus.objects.create(project=project, name=name, counts=counts)
    except IntegrityError:
        raise Refusal(_taken("style corpus", name)) from None
    rows = (StyleSentence(corpus=corpus, side=one.side, split=one.split, text=one.text) for one in sentences)
    StyleSentence.objects.bulk_create(rows, 1000)
    return corpus


def sentences_of(corpus: StyleCorpus) -> list[style.StyleSentence]:
    rows = corpus.sentences.order_by("pk").values_list("text", "side", "split")
    return [style.StyleSentence(*row) for row in rows]


def import_word_list(project: Project, kind: str, file: Incoming, name: str = "") -> WordList:
    """Store the words of a file, under the file's name unless another is given."""
    if kind not in WordList.Kind.values:
        raise Refusal(f"A word list is {' or '.join(WordList.Kind.values)}, not {kind!r}.")
    name = clean_name(name or Path(file.name or "").stem[:80], "word list", limit=80)
    stashed = stash_files([file])
    try:
        words = read_wordlist(stashed_paths(stashed)[0])
    finally:
        discard_stash(stashed)
    stored, _ = WordList.objects.get_or_create(
        project=project, name=name, defaults={"kind": kind, "words": words}
    )
    if (stored.kind, stored.words) != (kind, words):
        raise Refusal(_taken("word list", name))
    return stored


def _taken(what: str, name: str) -> str:
    return f"There is already a {what} called {name}. Choose another name, or delete that one."
