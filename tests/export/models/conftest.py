import pytest

from sharpen_sym import numeric


@pytest.fixture(scope="package")
def regression():
    """Normal errors and a prior, written with the sum apart, as papers do."""
    formula = "-n*log(s) - sum((y_i - a - b*x_i)^2, i, 1, n)/(2*s^2) - b^2/2"
    return numeric(formula, "x y a b s", ["s > 0"], wrt="a b s")


@pytest.fixture(scope="package")
def spiked():
    """A narrow peak beside a broad one, and a singular end."""
    formula = "integral(x^(a - 1)*exp(-x) + normal_pdf(x, m, m/10^4), x, 0, oo)"
    return numeric(formula, "a m", ["a > 0", "m > 0"])


@pytest.fixture(scope="package")
def rate():
    """Of the Poisson law without its zeros."""
    return numeric("root(r/(1 - exp(-r)) = m, r)", "m", ["r > 0", "m > 1"], wrt="m")
