"""The bundled methods sections pass, and a slip in each is found and mended."""

import pytest

from sharpen_sym.derivation.running import bundled

pytestmark = pytest.mark.slow


def test_what_rests_on_data_is_proved(bundled_report):
    found = {each.title: each for each in bundled_report.derivations}
    for title in ("The normal-gamma posterior", "Maximum likelihood for the gamma model"):
        assert set(found[title].statuses) == {"proved"}
    for word in ("negative binomial", "normal mixture", "JZS", "Power"):
        assert [each.passed for title, each in found.items() if word in title] == [True]


@pytest.mark.parametrize(
    ("file", "right", "slip", "repair"),
    [
        ("normal_gamma", "S + n * (y_bar - mu)", "S - n * (y_bar - mu)", "is n*(-mu + y_bar)^2"),
        ("likelihoods", "(a - 1) * g", "(a + 1) * g", "1 in 1 + alpha on the right is -1"),
        ("mixture", "Q0(w) + Q1(mu1, s1)", "Q0(w) + Q1(mu2, s1)", "is mu_1"),
        ("jzs", "** ((nu + 1) / 2)", "** ((nu - 1) / 2)", "on the right is 1/2"),
        ("power", "1, nu, lam**2)", "1, nu, lam)", "is lambda^2"),
    ],
)
def test_a_slip_is_refuted_with_its_repair(file, right, slip, repair):
    text = (bundled()[0].parent / "methods" / f"{file}.py").read_text("utf-8")
    # The page up to the slip, of which only the last step is checked.
    exec(text[: text.index("\n\n", text.index(right))].replace(right, slip), page := {})
    page["d"].entries[:] = [entry for entry in page["d"].entries if entry.steps][-1:]
    (verdict,) = page["d"].check().verdicts.values()
    assert verdict.status == "refuted"
    assert repair in verdict.repairs[0].description
