"""The two-sided style corpus that discriminators and experts learn from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from generation.data.splits import seeded_rank, split_keys
from generation.sentences import split_sentences

NEWS, JOURNAL = SIDES = ("news", "journal")
MINIMUM_WORDS = 5


@dataclass(frozen=True)
class StyleSentence:
    text: str
    side: str
    split: str

    @property
    def label(self) -> int:
        """0 for news and 1 for journal."""
        return SIDES.index(self.side)


def build_style_corpus(
    journal: Iterable[tuple[str, str]],
    news: Iterable[tuple[str, str]],
    seed: int = 0,
    progress: Callable[[int], None] | None = None,
) -> list[StyleSentence]:
    """Distinct sentences of five words or more, from (document, passage) pairs.

    The 8/1/1 split is by document, so an abstract and its lay summary stay together when they
    have the same document name. A sentence found on both sides shows no style, and is dropped.
    """
    passages = [(JOURNAL, *pair) for pair in journal] + [(NEWS, *pair) for pair in news]
    splits = split_keys((document for _, document, _ in passages), seed)
    kept: dict[str, StyleSentence] = {}
    on_both_sides = set()
    for done, (side, document, passage) in enumerate(passages, start=1):
        for sentence in split_sentences(passage):
            if _count_words(sentence) >= MINIMUM_WORDS:
                text = " ".join(sentence.split())
                key = text.casefold()
                if kept.setdefault(key, StyleSentence(text, side, splits[document])).side != side:
                    on_both_sides.add(key)
        if progress:
            progress(done)
    return [sentence for key, sentence in kept.items() if key not in on_both_sides]


def _count_words(sentence: str) -> int:
    return sum(any(map(str.isalnum, piece)) for piece in sentence.split())


def sample_balanced(
    sentences: Sequence[StyleSentence], split: str, per_side: int | None = None, seed: int = 0
) -> list[StyleSentence]:
    """As many journal as news sentences of one split, in a seeded order that alternates sides."""
    shuffled = sorted(
        (sentence for sentence in sentences if sentence.split == split),
        key=lambda sentence: seeded_rank(sentence.text, seed),
    )
    sides = [[one for one in shuffled if one.side == side][:per_side] for side in SIDES]
    return [sentence for pair in zip(*sides, strict=False) for sentence in pair]
