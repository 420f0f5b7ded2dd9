import os
import shutil

import pytest
import sympy as sp

import sharpen_sym
from sharpen_sym.model.certificate import Certificate, Sample
from sharpen_sym.rendering import output

AWKWARD = r"50% a_b & \input{x} <script>alert(1)</script> $y$ *z* σ̂ ≥ χ² é 漢"
PAPER = r"""Let $\lambda > 0$.
\begin{align}
\int_0^\infty x^2 \lambda e^{-\lambda x}\,dx &= \lambda \int_0^\infty x^2 e^{-\lambda x}\,dx \\
  &= \lambda \cdot \frac{\Gamma(3)}{\lambda^2} \\
  &= \frac{2}{\lambda^2}
\end{align}
\[ (a+b)^2 = a^2+2ab+b^2 \]
\[ X^\top X = \text{<script>} \]
It was significant, $t(28) = 1.50$, $p < .05$.
"""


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
    return Certificate(export.expr, export.domain, "python", 16, tuple(samples))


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
def paper(tmp_path_factory):
    (path := tmp_path_factory.mktemp("paper") / "paper.tex").write_text(PAPER)
    return sharpen_sym.check(path)
