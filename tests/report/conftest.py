import os
import shutil

import pytest
import sympy as sp

import sharpen_sym
from sharpen_sym.documents.document import Omission
from sharpen_sym.report import output
from sharpen_sym.report.outline.certificates import Measurement
from sharpen_sym.results.certificate import Certificate, Sample
from sharpen_sym.results.report import Cause, CheckedDocument, Finding, Fix, Premise, Report
from sharpen_sym.results.verdict import Repair, Status, Verdict, Witness
from sharpen_sym.symbolic.nodes import Rounded
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import Fraction, Letter, Number, RelationChain, Sign, Sup, Terms

AWKWARD = r"50% a_b & \input{x} <script>alert(1)</script> $\input{y}$ *z* σ̂ ≥ χ² é 漢"


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def program():
    def find(name):
        if not (found := shutil.which(name)) and os.environ.get("CI") != "true":
            pytest.skip(f"{name} is not installed")
        assert found, f"CI must install {name}"
        return found

    return find


def _measured(export):
    samples = (Sample({"x": 10.0**k}, 0.5, float("inf") if k > 200 else 3) for k in range(300))
    return Measurement.of(Certificate(export.expr, export.domain, "python", 16, tuple(samples)))


@pytest.fixture
def rendered(tmp_path):
    def render(report, name, fragment=False, marks=True, certify=_measured):
        output.write(report, tmp_path / name, fragment=fragment, marks=marks, certify=certify)
        return (tmp_path / name).read_text("utf-8")

    return render


@pytest.fixture(scope="session")
def sound():
    """Every kind of entry, some too wide for the page, with markup wherever text can go."""
    d = sharpen_sym.Derivation(AWKWARD, source=AWKWARD)
    x, a, b = d.symbol("x", "x > 0"), d.symbol("a", latex=r"\alpha_0"), d.symbol("b")
    d.text("- " + AWKWARD + " " + "w" * 120)
    square = d.define("S", x, (x + 1) ** 2, label="1")
    d.chain(square(x)).eq(x**2 + 2 * x + 1, "by eq. 1").ge(4 * x, AWKWARD, label="2_%")
    d.chain(sp.Abs(a), where="a < 0").eq(-a, "a very long reason " * 12)
    wide = (a + b + 1) ** 5
    d.chain(sp.expand(wide) / (1 + x)).eq(wide / (1 + x))
    d.printed(sp.sqrt(2), "1.41", at=AWKWARD)
    d.printed(sp.pi, "3.14", name=AWKWARD * 2)
    d.table(
        AWKWARD,
        lambda row, column: sp.sqrt(column),
        rows={"[" + AWKWARD: 1},
        columns=(x, range(1, 9)),
        printed=[[f"{k**0.5:.1f}" for k in range(1, 9)]],
        bound="≥",
    )
    d.erratum((x - 1) ** 2, printed=x**2 - 1, corrected=x**2 - 2 * x + 1, at=AWKWARD, note=AWKWARD)
    d.figure(AWKWARD, lambda axes: axes.plot([1, 2]))
    d.export("square", square(x), summary=AWKWARD)
    d.export("_part", x + 1)
    return sharpen_sym.check(d)


@pytest.fixture(scope="session")
def faulty():
    d = sharpen_sym.Derivation("A slip")
    x = d.symbol("x")
    d.chain((x + 1) ** 2).eq(x**2 + 3 * x + 1, "expand")
    d.printed(sp.sqrt(2), "1.42")
    d.erratum(2 * x, printed=x + x, corrected=x + x, at="page 4")
    d.export("square", (x + 1) ** 2)
    later = sharpen_sym.Derivation("What follows", uses=[d])
    later.chain(x * (x + 1)).eq(x**2 + x)
    return sharpen_sym.check(later)


@pytest.fixture(scope="session")
def paper():
    """A report with every kind of record, and with markup wherever text can go."""

    def at(line, file="paper.tex"):
        return Place(file, line)

    def equal(left, right):
        return RelationChain(left, Sign(text="="), right)

    def undecided(place, cause, source="q = 1", step=None, remedy=""):
        verdict = Verdict(Status.UNDECIDED, "the reason" if source == "q = 1" else AWKWARD)
        return Finding(place, source, verdict, step=step, cause=cause, remedy=remedy)

    two, rate, q = Number(text="2"), Letter(text="λ"), Letter(text="q")
    moment = equal(Fraction(two, Sup(rate, two)), Fraction(two, rate))
    wide = Terms(*(Sup(q, Number(text=str(k))) for k in range(2, 30)))
    witness = Witness({"λ": "2", "Σ": "[1 2; 3 4]"}, "0.5", "1")
    padding = "x + " * 60
    fixes = (
        Fix(
            "λ on the right is λ²", at(5), r"  &= \frac{2}{\lambda}.", r"  &= \frac{2}{\lambda^2}."
        ),
        Fix(AWKWARD, at(120, "b.tex"), f"{padding}- {AWKWARD}", f"{padding}+ {AWKWARD}"),
        Fix("the macro is another"),
    )
    p_value = sp.Lt(sp.Function("p_t")(Rounded("1.50"), 28), Rounded(".05"), evaluate=False)
    mismatch = Verdict(
        Status.REFUTED,
        "p lies in 0.144 to 0.146",
        Witness({}, "0.144 to 0.146", ".05"),
        [Repair(p_value, "p is from 0.144 to 0.146")],
        claim=p_value,
    )
    tested = Verdict(Status.TESTED, "held at 9 points")
    findings = (
        Finding(at(4), "q + q", tested, assumed=("λ > 0",), step=equal(wide, wide)),
        Finding(
            at(5),
            r"\frac{2}{\lambda^2} = \frac{2}{\lambda}",
            Verdict(Status.REFUTED, "the sides differ", witness),
            "step 3 of equation (4)",
            ("λ > 0",),
            moment,
            fixes,
        ),
        Finding(at(6), "q = q", tested, step=equal(Fraction(wide, two), q)),
        Finding(at(9), "t(28) = 1.50, p < .05", mismatch, "reported t test"),
        undecided(at(10), Cause.UNREAD, AWKWARD),
        undecided(at(11), Cause.UNDEFINED, step=equal(q, two), remedy="sharpen: define r = ..."),
        *(
            undecided(place, Cause.UNDEFINED, step=equal(q, two), remedy="sharpen: define q = ...")
            for place in (at(12), at(3, "b.tex"))
        ),
        undecided(at(14), Cause.CRASH),
    )
    premises = (Premise(at(3), r"q = 1 - p", "definition"), Premise(at(7), AWKWARD, "law"))
    omissions = (
        Omission(at(2), r"\input{macros}", "it does not exist"),
        Omission(at(20), "\\odd", AWKWARD),
    )
    document = CheckedDocument("paper.tex", findings, premises, omissions, ("paper.tex", "b.tex"))
    return Report((), (document,))
