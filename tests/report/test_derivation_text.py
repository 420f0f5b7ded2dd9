import pytest
from rich.console import Console

from sharpen_sym.report.terminal import report_parts
from sharpen_sym.report.terminal.verdict import label_grid


def printed(parts, width=100):
    console = Console(width=width, color_system=None)
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    return captured.get()


@pytest.mark.slow
def test_the_bundled_report_is_brief(bundled_report):
    text = printed(report_parts(bundled_report), width=80)
    assert len(text.splitlines()) < 60
    assert text.count("printed, then recomputed") == 1 and "Table 2" in text
    assert sum(line.startswith("  Table 1 ") for line in text.splitlines()) == 3


def test_all_lists_the_steps_of_a_derivation(sound):
    brief, full = (" ".join(printed(report_parts(sound, each)).split()) for each in (False, True))
    for part in ("defined S(x) := (1 + x)^2", "proved Abs(a) = -a", "for a < 0]", "fails x = "):
        assert part in full and part not in brief


def test_a_formula_is_not_wrapped_inside_a_name():
    lines = printed(
        [label_grid([("read as", "*".join(["sigma_hat"] * 12))])], width=50
    ).splitlines()
    assert len(lines) > 2 and sum(line.count("sigma_hat") for line in lines) == 12
