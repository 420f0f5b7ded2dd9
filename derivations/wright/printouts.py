"""The lecture's t-test printouts, each from its rounded statistic and mean; and cherry-picking."""

from sympy import Expr, Rational, Sum, sqrt

from sharpen_sym import Derivation, rounded

from . import student
from .student import SOURCE, critical, mean, n, p_value

d = Derivation("The printouts", source=SOURCE, uses=[student.d])

# The statistic, the degrees of freedom and the mean.
TESTS = {
    "V1": ("0.31224", 99, "0.03251482"),
    "V2": ("-0.96755", 99, "-0.08748371"),
    "V4": ("0.3759", 99, "0.03293646"),
    "V14": ("-1.6282", 99, "-0.1485727"),
    "V17": ("2.6839", 99, "0.2741026"),
    "100 points": ("-1.8105", 99, "-0.1821577"),
    "one dropped": ("-2.1162", 98, "-0.2079145"),
    "ten added": ("-2.3083", 109, "-0.2165268"),
}
V9 = ("0.59221", 99, "0.06145701")


def output(test: tuple[str, int, str], side: int) -> Expr:
    """The p value for side 0; otherwise that end of the 95% interval."""
    t, df, centre = rounded(test[0]), test[1], rounded(test[2])
    return centre * (1 + side * critical("0.05", df) / t) if side else p_value(t, df)


d.text("The statistic has five digits, so a recomputed limit can agree to about as many.")
d.table(
    "The $t$ tests",
    output,
    rows=TESTS,
    columns={"$p$ value": 0, "lower limit": -1, "upper limit": 1},
    printed=[
        ["0.7555", "-0.1741130", "0.2391426"],
        ["0.3356", "-0.26689135", "0.09192394"],
        ["0.7078", "-0.1409202", "0.2067931"],
        ["0.1067", "-0.32963497", "0.03248961"],
        ["0.008531", "0.07145775", "0.47674746"],
        ["0.07326", "-0.38179663", "0.01748116"],
        ["0.03686", "-0.4028849", "-0.0129442"],
        ["0.02287", "-0.40244042", "-0.03061316"],
    ],
)
d.printed(
    output(TESTS["V17"], 0), "0.0085308", name="The $p$ value of V17", at="variable selection"
)
d.printed(output(V9, 0), "0.5551", name="The $p$ value of V9", at="variable selection")
d.printed(output(V9, 1), "0.2673706", name="The upper limit of V9", at="variable selection")
d.erratum(
    2 * rounded(V9[2]) - rounded("0.2673706"),
    printed="-0.11444566",
    corrected="-0.1444566",
    at="printout of V9",
    name="the lower limit",
    note="The interval is symmetric about the mean; a digit is doubled in the text as extracted.",
)

d.text("To drop the last point $y_n$ changes the mean and the sum of squares by known amounts.")
i, y = d.symbol("i"), d.data("y")
last, squares = d.symbol("u"), d.symbol("Q", "Q > 0")
mean_of = d.define("y_bar", n, Sum(y[i], (i, 1, n)) / n, latex=r"\bar{y}_{#1}")
j = d.symbol("j")
squares_of = d.define("Q_n", n, Sum((y[j] - mean_of(n)) ** 2, (j, 1, n)), latex="Q_{#1}")
fewer = d.define(
    "Q_less", (squares, last, mean, n), squares - n * (last - mean) ** 2 / (n - 1), latex="Q'"
)
d.chain(n * mean_of(n) - (n - 1) * mean_of(n - 1)).eq(y[n])
d.chain(squares_of(n - 1)).eq(fewer(squares_of(n), y[n], mean_of(n), n))

t, _, before = (rounded(str(each)) for each in TESTS["100 points"])
after = rounded(TESTS["one dropped"][2])
dropped = 100 * before - 99 * after
remaining = fewer(99 * 100 * (before / t) ** 2, dropped, before, 100)
d.printed(dropped, "2.37", name="The point that was dropped", at="reference value")
d.printed(
    after / sqrt(remaining / (98 * 99)),
    "-2.1162",
    name="The statistic without it",
    at="data modification",
)
d.erratum(
    printed=p_value("-2.1162", 98) < Rational(1, 100),
    corrected=p_value("-2.1162", 98) < Rational(1, 20),
    at="data modification",
    note="The example demands $p < 0.01$, and then accepts 0.03686.",
)
