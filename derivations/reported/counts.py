"""The Bayes factor of a two-by-two table whose row totals are fixed."""

from sympy import Integral, beta

from sharpen_sym import Derivation

from .linear import SOURCE

d = Derivation("The Bayes factor of a table", source=SOURCE)
cells = [d.symbol(name, f"{name} integer", f"0 <= {name} <= 1e15") for name in "abcd"]
a, b, c, last = cells
p = d.symbol("p", "0 < p < 1")

d.text(
    """The rows are $(a, b)$ and $(c, d)$. With a uniform prior on its chance $p$, a sequence of $a$
    successes and $b$ failures has the probability"""
)
m = d.define("m", (a, b), d.chain(Integral(p**a * (1 - p) ** b, (p, 0, 1))).eq(beta(a + 1, b + 1)))

d.text("Under the alternative each row has a chance of its own. Under the null they share one:")
shared = d.chain(Integral(p**a * (1 - p) ** b * p**c * (1 - p) ** last, (p, 0, 1))).eq(
    m(a + c, b + last)
)
B = d.define("B_01", cells, shared.result / (m(a, b) * m(c, last)))
d.printed(
    1 / B(30, 70, 33, 67), "0.180638", name="$B_{10}$ of (30, 70), (33, 67)", at="BayesFactor"
)

d.export(
    "table_bayes_factor",
    B(*cells),
    cells,
    summary="""The Bayes factor for equal proportions in the rows (a, b) and (c, d) of a table of
        counts. The row totals are fixed, and each proportion has a uniform prior.""",
)
