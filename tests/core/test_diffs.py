import pytest
from hypothesis import given
from hypothesis import strategies as st

from soulsite.core.text import diffs, merging
from soulsite.core.text.diff_display import compare, marked_words

line = st.sampled_from(["a\n", "b\n", "c\n", "\n", "# H\n", "é\u2028x\n", "\r\n"])
texts = st.builds(str.__add__, st.lists(line, max_size=14).map("".join), st.sampled_from(["", "z"]))


@given(texts | st.text(), texts | st.text())
def test_all_edits_give_the_new_text_and_none_the_old(old, new):
    assert diffs.apply(old, diffs.edits(old, new)) == new
    assert diffs.apply(old, []) == old


@given(texts, texts, st.data())
def test_any_choice_of_edits_makes_exactly_those_changes(old, new, data):
    chosen = [edit for edit in diffs.edits(old, new) if data.draw(st.booleans())]
    expected = diffs.lines(old)
    for edit in reversed(chosen):
        assert "".join(expected[edit.start : edit.end]) == edit.old
        expected[edit.start : edit.end] = [edit.new]
    assert diffs.apply(old, chosen) == "".join(expected)


@given(texts, texts)
def test_merging_with_an_unchanged_or_identical_side_changes_nothing(base, mine):
    assert merging.merge(base, mine, base) == mine
    assert merging.merge(base, base, mine) == mine
    assert merging.merge(base, mine, mine) == mine


def test_changes_to_different_lines_merge_and_to_the_same_line_conflict():
    assert merging.merge("a\nb\nc\n", "a\nb\nC\n", "new\na\nb\nc\n") == "new\na\nb\nC\n"
    assert merging.merge("a\nb\n", "a\nmine\n", "a\ntheirs\n") is None


def test_two_additions_at_the_end_stay_on_their_own_lines():
    assert merging.merge("a\n", "a\nmine", "a\ntheirs") == "a\ntheirs\nmine"


@given(st.text("ab ,漢", min_size=1), st.text("ab ,漢", min_size=1))
def test_marking_words_loses_no_text(old, new):
    assert ["".join(span.text for span in side) for side in marked_words(old, new)] == [old, new]


def test_a_change_is_shown_under_its_heading_with_only_its_words_marked():
    text = "# Soul\n## Voice\n```\n# not a heading\n```\nI am calm and dry.\n## Limits\nNone.\n"
    changed = text.replace("calm", "very warm").replace("## Limits", "I hum.\n## Limits")
    (block,) = compare(text, changed)
    assert block.section == "Voice"
    assert [span.text for span in block.old if span.changed] == ["calm"]
    assert next(span.text for span in block.new if span.changed) == "very warm"


def test_a_line_that_both_sides_added_is_not_doubled():
    assert merging.merge("a\n", "a\nWelsh\n", "a\nWelsh\nmore\n") == "a\nWelsh\nmore\n"


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged"),
    [
        ("A\nB", "A", "A\nB\nC", "A\nC"),
        ("A\n", "", "A\nB\n", "B\n"),
        ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
        ("Tea. Jam.", "Tea.", "Tea. Jam. Figs.", "Tea. Figs."),
        ("茶。果酱。", "茶。", "茶。果酱。无花果。", "茶。无花果。"),
        ("a\n", "a\n\nmine\n", "a\n\ntheirs\n", "a\n\ntheirs\n\nmine\n"),
        ("a\nb\n", "a\n", "a\nb, and more\n", None),
        ("a\nb\nc\n", "b\nc\n", "b\nc\na\n", "b\nc\n"),
        ("a\n", "a\n```\nx\n```\n", "a\n```\ny\n```\n", "a\n```\ny\n```\n```\nx\n```\n"),
        ("A\nB\n", "A\n- tea\nB\n", "A\nB\n- tea\n", "A\n- tea\nB\n- tea\n"),
        ("I am calm.", "I am brisk.", "I was calm.", None),
    ],
)
def test_neighbouring_changes_merge_unless_they_share_a_sentence(base, mine, theirs, merged):
    assert merging.merge(base, mine, theirs) == merged


@given(texts, texts, texts)
def test_an_overlay_holds_every_line_that_only_i_have(base, mine, theirs):
    new = set(diffs.whole_lines(mine)) - set(diffs.whole_lines(base)) - {"\n"}
    assert new <= set(diffs.whole_lines(merging.overlay(base, mine, theirs)))
