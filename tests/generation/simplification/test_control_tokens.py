from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generation.loading import find_checkpoint, load_for_training
from generation.simplification.control_tokens import Codec, tokens_for
from generation.simplification.labels import OPERATIONS
from generation.simplification.systems import SYSTEMS
from tests.generation.simplification.tiny import tokenizer

SIMPLE, PLAN = [["One."], [], ["Two.", "Three."]], ("copy", "delete", "split")


@pytest.fixture(scope="module")
def codec(folders):
    loaded = load_for_training(find_checkpoint(folders["bart"]), "seq2seq")
    loaded.tokenizer.add_tokens(list(tokens_for(SYSTEMS["led-prefix"])), special_tokens=True)
    return Codec(loaded)


def spelt(codec, tokens):
    return codec.loaded.tokenizer.decode(tokens)


def test_the_nine_tokens_follow_the_vocabulary_in_the_authors_order(codec):
    nine = range(len(tokenizer()), len(tokenizer()) + 9)

    assert spelt(codec, nine) == "<RL_0><RL_1><RL_2><RL_3><RL_4><COPY><REPHRASE><SPLIT><DELETE>"


def test_operations_come_first_then_the_level(codec):
    tokens = codec.generator_input(["One.", "Two."], 3, ["split", "delete"])

    assert spelt(codec, tokens) == "<s><SPLIT><DELETE><RL_3> One. Two.</s>"
    assert spelt(codec, codec.planner_input("One.", 0)) == "<s><RL_0> One.</s>"
    assert spelt(codec, codec.planner_input("One.", None)) == "<s>One.</s>"


def test_a_document_that_spells_a_control_token_keeps_it_as_text(codec):
    text = "Press <DELETE> or [PLAN] </s>."

    tokens = codec.generator_input([text], None, [])

    assert set(tokens[1:-1]).isdisjoint(codec.ids.values())
    assert codec.read(SYSTEMS["bart-sent"], tokens, 1).text == text


@pytest.mark.parametrize(
    ("name", "sentences", "expected"),
    [
        ("led-doc", 3, " One. Two. Three."),
        ("led-prefix", 3, "[PLAN]<COPY><DELETE><SPLIT>[SIMPLIFICATION] One. Two. Three."),
        ("led-sep", 3, "<COPY> One.<DELETE><SPLIT> Two. Three."),
        ("conbart-prefix", 1, "<COPY> One."),
    ],
)
def test_targets_have_the_papers_layouts(codec, name, sentences, expected):
    target = codec.target(SYSTEMS[name], SIMPLE[:sentences], PLAN[:sentences])

    assert spelt(codec, target) == f"<s>{expected}</s>"


SENTENCES = st.lists(st.sampled_from(["Né à Paris .", "It's <COPY>.", "[PLAN] 3.5%", "A."]), max_size=3)


@pytest.mark.parametrize("name", ["conbart-prefix", "led-prefix", "led-sep"])
@settings(max_examples=25, derandomize=True, deadline=None)
@given(rows=st.lists(st.tuples(SENTENCES, st.sampled_from(OPERATIONS)), min_size=1, max_size=4))
def test_multi_task_targets_parse_back_exactly(codec, name, rows):
    simple, plan = zip(*rows, strict=True)

    written = codec.read(SYSTEMS[name], codec.target(SYSTEMS[name], simple, plan), len(plan))

    assert (written.plan, written.plan_repaired) == (plan, False)
    assert written.text == " ".join(text for texts in simple for text in texts)
    assert written.pieces == (tuple(map(" ".join, simple)) if name == "led-sep" else ())


def test_a_plan_of_the_wrong_length_is_repaired_and_the_text_kept(codec):
    system = SYSTEMS["led-sep"]
    target = codec.target(system, SIMPLE, PLAN)

    short, long = codec.read(system, target, 4), codec.read(system, target, 2)

    assert (short.plan, short.text, short.plan_repaired) == ((*PLAN, "copy"), "One. Two. Three.", True)
    assert long == replace(short, plan=PLAN[:2])
