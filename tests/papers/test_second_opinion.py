import pytest

pytestmark = pytest.mark.slow

TWO_PEAKS = r"\int_{-\infty}^\infty (e^{-x^2} + e^{-(x - 700)^2}) \, dx"


def display(formula):
    return rf"For the standard normal law, \[ {formula} \]"


@pytest.mark.parametrize(
    "formula",
    [
        r"\int_0^\infty e^{-(x - 5000)^2} \, dx = «→2» \sqrt{\pi}",
        rf"{TWO_PEAKS} = «2→» \sqrt{{\pi}}",
        r"\int e^{-x^2} \, dx = «→2» \sqrt{\pi}",
        r"\int_0^1 3 x^2 \, dx = 1 «→+ 10^{-14}»",
        r"\sum_{k=1}^\infty \frac{1}{k^4} = \frac{\pi^4}{«90→96»}",
        r"\sum_{k=0}^\infty 3^{-k} = \frac{3}{2} «→- 10^{-18}»",
        r"\lim_{x \to \infty} \frac{x}{x + 10^{40}} = «1→0»",
        r"1 - \Phi(300) = «\Phi(-300)→0»",
        r"\Phi(70) = «1 - \Phi(-70)→1»",
        r"1 - \Phi(40) \approx «3.66→5.66» \times 10^{-350}",
        r"\frac{\phi(50)}{1 - \Phi(50)} \approx «50.02→52.02»",
        r"1 - \tanh(300) = «2/(1 + e^{600})→0»",
        r"1 + e^{-900} «>→<» 1",
    ],
)
def test_numbers_that_a_world_cannot_see(referee, formula):
    referee.assert_refuted(display(formula))


@pytest.mark.parametrize(
    "formula",
    [
        # These are true.
        rf"a {TWO_PEAKS} = 2 a \sqrt{{\pi}}",
        r"\lim_{x \to \infty} \frac{a x}{x + 10^{50}} = a",
        r"\int_0^1 \int_0^1 3 x^2 \, dx \, dy = \int_0^1 \int_0^1 2 x \, dx \, dy",
        r"\frac{1}{n + 10^7} = O(1/n)",
        r"\sum_{k=0}^n 3^{-k} = O(1)",
        r"(n + 2)^2 = n^2 + O(n)",
        r"x^3 + 5x = O(x^3)",
    ],
)
def test_an_estimate_refutes_nothing(referee, formula):
    referee.assert_no_fault(display(formula))


@pytest.mark.parametrize(
    "formula",
    [
        rf"a {TWO_PEAKS} = a \sqrt{{\pi}}",
        r"\int_0^a 2x \, dx = a^2 + 10^{-13}",
        r"\frac{d}{dx} (1 + 10^{-25} x) + a = a",
        r"\sum_{k=1}^\infty (2^{-k} + 10^{-25}/k) = 1",
        r"\lim_{x \to 0} \frac{|x|}{x} = 1",
        r"\lim_{x \to \infty} \frac{x}{x + 10^{50}} = 0",
        r"a - a \Phi(600) = 0",
        r"\lim_{n \to \infty} E[n^{1/2} |f(U) - g(U)|] = 0",
        r"n^{0.02} = O(\log n)",
        r"n^{-0.98} = O(1/n)",
        r"n^3 = O(n)",
        r"1 + x^{35} = 1 + O(x^{45})",
        r"\cos x = 1 + o(x^2)",
    ],
)
def test_does_not_pass(referee, formula):
    referee.assert_no_pass(display(formula))


@pytest.mark.parametrize(
    "passage",
    [
        r"\[ \int_0^a (f(x) + x) \, dx = \int_0^a f(x) \, dx + a^2/«2→3» \]",
        r"Let $A$ be a matrix. \[ \nabla_x x^\top A^\top A x = «2→3» A^\top A x \]",
        r"\[ \cos x = 1 «-→+» x^2/2 + O(x^4) \]",
    ],
)
def test_a_confirmed_estimate_refutes(referee, passage):
    referee.assert_refuted(passage)


def test_the_text_chooses_the_limit(referee):
    assert referee.outcomes(r"\[ x^3 = O(x) \] as $x \to 0$.") == ["holds"]
    assert referee.outcomes(r"\[ x^3 = O(x) \] as $x \to \infty$.") == ["undecided"]


def test_a_density_with_a_distant_peak(referee):
    text = r"The density is \[ f(x) = \frac{1}{2\sqrt{\pi}} (e^{-x^2} + e^{-(x - 700)^2}) \]"
    assert referee.outcomes(text) == ["holds"]


def test_the_report_says_what_was_measured(referee):
    (passed,) = referee.findings(r"\[ \int_0^\infty e^{-2x} \, dx = 1/2 \]")
    assert "digits" in passed.verdict.reason
    assert "estimated" in passed.verdict.reason
    (fault,) = referee.faults(display(r"\Phi(40) = 1"))
    assert (fault.verdict.witness.left, fault.verdict.witness.right) == ("1 - 3.65589e-350", "1")
