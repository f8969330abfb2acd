"""Seeded 8/1/1 splits that do not depend on the order of the input."""

import hashlib
from collections.abc import Iterable

TRAIN, DEV, TEST = SPLITS = ("train", "dev", "test")


def seeded_rank(key: str, seed: int) -> int:
    """A 64-bit number that is the same for this key and seed on every machine."""
    digest = hashlib.blake2b(f"{seed}:{key}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big")


def split_keys(keys: Iterable[str], seed: int) -> dict[str, str]:
    """Give a tenth of the distinct keys to `dev`, a tenth to `test` and the rest to `train`."""
    shuffled = sorted(set(keys), key=lambda key: seeded_rank(key, seed))
    tenth = (len(shuffled) + 5) // 10
    held_out = [TEST] * tenth + [DEV] * tenth
    return dict(zip(shuffled, held_out + [TRAIN] * (len(shuffled) - 2 * tenth), strict=True))
