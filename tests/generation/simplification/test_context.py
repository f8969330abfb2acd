from generation.simplification.context import training_windows, window_at
from generation.simplification.control_tokens import Written
from generation.simplification.drafts import Draft
from tests.generation.simplification.tiny import DOG, document

TEN = list("abcdefghij")


def test_a_window_holds_the_sentence_and_its_neighbours():
    window = window_at(TEN, 4, radius=2)

    assert window.sentences == tuple("cdefg")
    assert list(window.offsets) == [-2, -1, 0, 1, 2]
    assert window.quintiles == [2, 2, 3, 3, 4]


def test_the_left_side_is_the_last_output_sentences():
    window = window_at(TEN, 1, radius=3, history=list("WXYZ"), done=1)

    assert window.sentences == tuple("XYZbcde")
    assert window.quintiles == [1, 1, 1, 1, 2, 2, 3]


def test_source_sentences_stand_in_while_there_is_no_output():
    assert window_at(TEN, 2, radius=3, history=[], done=2).left == ("a", "b")


def test_within_a_paragraph_earlier_sentences_are_still_the_sources():
    assert window_at(TEN, 5, radius=4, history=list("XYZ"), done=3).left == tuple("YZde")


def test_training_reads_the_reference_on_the_left_unless_the_context_is_static():
    pair = document("k", [("A b.", "A.", "B."), ("Gone.",), ("Last.", "End.")])

    assert training_windows(pair, 13, dynamic=True)[2].left == ("A.", "B.")
    assert training_windows(pair, 13, dynamic=False)[2].left == ("A b.", "Gone.")


def windows_seen(outputs, plan=(), dynamic=True):
    draft = Draft(DOG.as_source().sentences, 3, dynamic, plan=list(plan))
    seen = []
    for index, text in enumerate(outputs):
        seen.append(draft.window(index, 13))
        draft.record(range(index, index + 1), Written(text))
    return seen


def test_changing_an_output_changes_the_next_context_and_no_earlier_one():
    one, other = windows_seen(["First.", "Second.", "Third."]), windows_seen(["First.", "Changed.", "Third."])

    assert one[:2] == other[:2]
    assert (one[2].left, other[2].left) == (("First.", "Second."), ("First.", "Changed."))


def test_a_split_adds_two_sentences_and_a_deletion_none():
    assert windows_seen(["One here. Two here.", "", "Third."])[2].left == ("One here.", "Two here.")
    assert windows_seen(["One.", "Stray.", "Third."], ["copy", "delete", "copy"])[2].left == ("One.",)


def test_static_context_ignores_the_output():
    seen = windows_seen(["First.", "Second.", "Third."], dynamic=False)

    assert seen[2].left == ("The dog can go.", "Vapour condenses at night.")
