"""Which sentences make up the context Z of a sentence. Importable without torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from generation.simplification.documents import AlignedDocument


@dataclass(frozen=True)
class Window:
    left: tuple[str, ...]
    rest: tuple[str, ...]
    """The sentence itself, then those after it."""
    index: int
    document_length: int

    @property
    def sentences(self) -> tuple[str, ...]:
        return self.left + self.rest

    @property
    def offsets(self) -> range:
        return range(-len(self.left), len(self.rest))

    @property
    def quintiles(self) -> list[int]:
        return [-(-5 * max(1, self.index + 1 + offset) // self.document_length) for offset in self.offsets]


def window_at(
    sentences: Sequence[str], index: int, radius: int, history: Sequence[str] = (), done: int = 0
) -> Window:
    """`history` is what the first `done` sentences became. While it is empty, they stand for themselves.

    With `done` at `index` this is the paper's Equation 1, and at the paragraph's start Equation 2.
    """
    left = (*(history or sentences[:done])[-radius:], *sentences[done:index][-radius:])[-radius:]
    return Window(left, tuple(sentences[index : index + radius + 1]), index, len(sentences))


def training_windows(document: AlignedDocument, radius: int, *, dynamic: bool) -> list[Window]:
    """In training, the reference stands in for the output so far."""
    texts = [sentence.text for sentence in document.sentences]
    history: list[str] = []
    windows = []
    for index, sentence in enumerate(document.sentences):
        windows.append(window_at(texts, index, radius, history, index))
        if dynamic:
            history += sentence.simple
    return windows
