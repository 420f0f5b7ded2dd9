import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharpen_sym.report.wording import diff_of
from sharpen_sym.results.report import Fix
from sharpen_sym.syntax.source import Place


def shown(before, after, columns=30):
    found = diff_of(Fix("", Place("a.tex", 9), before, after), columns)
    return found.lines if found else []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (r"  a + \beta", r"  a + \eta", [r"9- a + «\beta»", r"9+ a + «\eta»"]),
        ("n - 12", "n - 13", ["9- n - «12»", "9+ n - «13»"]),
        ("a\nb + c\nd", "a\nb - c\nd", ["10- b «+» c", "10+ b «-» c"]),
        ("a + b\n+ c = d", "a = d", ["9- a «+ b»", "10- «+ c »= d", "9+ a «»= d"]),
        ("a\r\nb\t1", "a\r\nb\t2", ["10- b «1»", "10+ b «2»"]),
        (
            "x" * 50 + "+" + "y" * 50,
            "x" * 50 + "-" + "y" * 50,
            [f"9{s} …{'x' * 13}«{c}»{'y' * 14}…" for s, c in ("-+", "+-")],
        ),
    ],
)
def test_the_changed_part_is_found(before, after, expected):
    lines = shown(before, after)
    assert [f"{e.number}{e.sign} {e.head}«{e.changed}»{e.tail}" for e in lines] == expected


@given(*[st.text("ab+\\1 \n", max_size=80)] * 4)
def test_no_line_is_too_long(head, old, new, tail):
    for line in shown(head + old + tail, head + new + tail):
        assert len(line.head + line.changed + line.tail) <= 30
