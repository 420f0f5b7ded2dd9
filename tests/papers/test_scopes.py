"""What is in force at each step, and for how long."""

import pytest

from sharpen_sym.papers.context.cues import CUES


@pytest.mark.parametrize("cue", CUES.values(), ids=CUES)
def test_a_cue_fires_on_its_example_only(cue):
    assert cue(cue.example)
    assert not cue(cue.counterexample)


# Each fact, with a step that holds only by it.
FACTS = {
    "value": ("We take $c = 7$.", r"Then \[ c^2 + 1 = 50. \]"),
    "law": (r"Let $W \sim \mathrm{Poisson}(3)$.", r"Then \[ E[W^2] = 12. \]"),
    "condition": ("Let $w < 0$.", r"Then \[ \sqrt{w^2} + w^2 = w^2 - w. \]"),
}
# Each has a place for the fact, and one for the step.
SHARED = {
    "paragraph": "FACT STEP",
    "section": "\\section{A} FACT\n\nMore words.\n\nSTEP",
    "subsection": r"\section{A} FACT \subsection{B} STEP",
    "proof": r"\begin{lemma} FACT \end{lemma} \begin{proof} STEP \end{proof}",
    "solution": r"\begin{exercise} FACT \end{exercise} \begin{solution} STEP \end{solution}",
}
APART = {
    "backward": "STEP\n\nFACT",
    "sections": r"\section{A} FACT \section{B} STEP",
    "examples": r"\begin{example} FACT \end{example} \begin{example} STEP \end{example}",
    "after a theorem": r"\begin{theorem} FACT \end{theorem} STEP",
    "run-in titles": "\\textbf{Example 1.} FACT\n\n\\textbf{Example 2.} STEP",
}


@pytest.mark.parametrize("first, second", [("w > 0", r"w \ne 1"), (r"w \ne 1", "w > 0")])
def test_an_excluded_value_leaves_a_bound_in_force(referee, first, second):
    referee.assert_holds(rf"Let ${first}$. Since ${second}$, \[ \sqrt{{w^2}} + 1 = w + 1. \]")


def laid_out(layout, fact):
    return layout.replace("FACT", fact[0]).replace("STEP", fact[1])


@pytest.mark.parametrize("fact", FACTS.values(), ids=FACTS)
@pytest.mark.parametrize("layout", SHARED.values(), ids=SHARED)
def test_a_fact_flows_forward_in_its_scope(referee, layout, fact):
    referee.assert_holds(laid_out(layout, fact))


@pytest.mark.parametrize("fact", FACTS.values(), ids=FACTS)
@pytest.mark.parametrize("layout", APART.values(), ids=APART)
def test_a_fact_ends_with_its_scope(referee, layout, fact):
    referee.assert_no_pass(laid_out(layout, fact))


@pytest.mark.parametrize("layout", APART.values(), ids=APART)
def test_a_value_from_elsewhere_refutes_nothing(referee, layout):
    referee.assert_open(laid_out(layout, ("We take $c = 7$.", r"Here \[ c^2 + 1 = 10. \]")))


def test_a_hypothesis_ends_with_its_paragraph(referee):
    step = r"\[ (\delta + s)^2 = s^2. \]"
    text = f"Under the null, $\\delta = 0$, and so {step}\n\nNow for the power.\n\nWe have {step}"
    assert referee.outcomes(text) == ["holds", "undecided"]


def test_notation_outlasts_its_section(referee):
    referee.assert_fixed(
        r"""\section{A} Write \[ g(t) = t^3 + t. \]
        \section{B} Hence \[ g'(t) = «3→2»t^2 + 1. \]"""
    )


def test_the_newest_definition_and_law_count(referee):
    referee.assert_fixed(
        r"""Let $g(t) = t^3$. Now let $g(t) = e^{2t}$ instead.
        Hence \[ g''(t) = «4→2» e^{2t}. \]"""
    )
    referee.assert_refuted(
        r"""Let $W \sim \mathrm{Poisson}(3)$. Now let $W \sim \mathrm{Poisson}(8)$.
        Then \[ E[W] = «8→3». \]"""
    )


def test_a_where_explains_the_display_before_it(referee):
    referee.assert_fixed(r"\[ (1 + r)(1 - r) = t(2 «-→+» t), \] where $r = 1 - t$.")


def test_a_theorem_is_compared_with_its_proof(referee):
    fault = referee.assert_fixed(
        r"""\begin{theorem} \[ v = \frac{a^2 + a}{b^«2→3»} \] \end{theorem}
        \begin{proof} \[ v = \frac ab \cdot \frac{a+1}b = \frac{a^2+a}{b^2} \] \end{proof}"""
    )
    assert "b^3" in fault.source


SOLVED = {
    "rearranged": r"""\begin{align} y/p &= (n-y)/(1-p) \\ y(1-p) &= p(n-y) \\
        y «-→+» yp &= np - yp \end{align}""",
    "solved": r"""From \[ \frac{w}{1 - w} = k r \]
        we get \[ w = \frac{kr}{1 «+→-» kr}. \]""",
    "score": r"""Setting the score to zero, \[ \frac{m}{\theta} - \frac{s}{1 - \theta} = 0, \]
        gives \[ \hat\theta = \frac{m}{m «+→-» s}. \]""",
    "cited": r"""\begin{equation} a u + b = c u \label{line} \end{equation}

        One remark.

        A second remark.

        A third.

        By \eqref{line}, \[ u = \frac{b}{c «-→+» a}. \]""",
}


@pytest.mark.parametrize("passage", SOLVED.values(), ids=SOLVED)
def test_an_equation_follows_from_an_earlier_one(referee, passage):
    referee.assert_fixed(passage, posed=1)


def test_premises_are_listed_and_are_no_steps(referee):
    document = referee.document(
        r"""Let $Z \sim N(0, 1)$.
        \[ h(t) = t^2 + 1 \]
        \[ c > 0 \]
        \[ c + t \]"""
    )
    assert not document.findings
    kinds = [(premise.place.line, premise.what) for premise in document.premises]
    assert kinds == [(1, "law"), (2, "definition"), (3, "assumption"), (4, "expression")]


def test_a_step_does_not_pass_by_being_repeated(referee):
    referee.assert_no_pass(r"\[ a^2 + b = c^3 - a \] So \[ a^2 + b = c^3 - a \]")


@pytest.mark.parametrize("words", ["We redefine $s$ as the gap.", "Now let $s$ denote the gap."])
def test_words_can_give_a_letter_a_new_meaning(referee, words):
    text = r"Put $s = u + v$. WORDS Hence \[ s^2 = u^2 - 2uv + v^2 \]"
    assert referee.faults(text.replace("WORDS", ""))
    referee.assert_no_fault(text.replace("WORDS", words))


def test_a_case_ends_where_all_indices_are_meant(referee):
    text = r"Take $i \neq j$. WORDS \[ \frac{\partial z_i^2}{\partial z_j} = 3 z_i \delta_{ij} \]"
    referee.assert_holds(text.replace("WORDS", ""))
    referee.assert_open(text.replace("WORDS", "For all $i$ and $j$,"))
