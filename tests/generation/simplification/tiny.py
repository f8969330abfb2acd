"""Tiny aligned documents and encoders."""

from functools import cache

import torch
import transformers

from generation.simplification.documents import AlignedDocument
from generation.training.interface import TrainingData
from tests.generation import tiny

tokenizer = cache(tiny.make_tokenizer)


def document(key, *paragraphs, level=None):
    """Each paragraph is a list of (sentence, *what it became)."""
    rows = [(number, *row) for number, paragraph in enumerate(paragraphs) for row in paragraph]
    return AlignedDocument.from_record(
        {
            "key": key,
            "paragraphs": [row[0] for row in rows],
            "sentences": [row[1] for row in rows],
            "aligned": [row[2:] for row in rows],
            "level": level,
        }
    )


DOG = document(
    "dog",
    [("The dog can go.", "The dog can go."), ("Vapour condenses at night.",)],
    [("Ice grows and falls.", "Ice grows.", "It falls.")],
    level=2,
)
ROCK = document(
    "rock",
    [("Magma reaches the surface.", "Hot rock flows.")],
    [("Visibility falls.",), ("A red car can go.", "A red car can go.")],
    level=4,
)
GIRL = document("girl", [("A little girl will look.", "A girl can look.")], level=2)
DOCUMENTS = [DOG, ROCK, GIRL]
DATA = TrainingData(DOCUMENTS, DOCUMENTS)
SOURCES = [one.as_source() for one in DOCUMENTS]


def make_encoder(width=tiny.WIDTH, spread=0.2):
    torch.manual_seed(0)
    config = transformers.RobertaConfig(
        vocab_size=len(tokenizer()),
        hidden_size=width,
        intermediate_size=width,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=130,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
        initializer_range=spread,
    )
    return transformers.RobertaModel(config).eval()


def save_encoder(folder, **options):
    make_encoder(**options).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder)
