"""What LaTeX's commands and Unicode's characters stand for."""


def _spellings(table: dict[str, str]) -> dict[str, str]:
    return {spelling: sign for sign, listed in table.items() for spelling in listed.split()}


def _commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


# Each sign, and the other ways to type it.
SIGNS = _spellings(
    {
        "-": "− – ‐",
        "*": r"\cdot \times \ast \cdotp × · ⋅ ∗ ∙",
        "/": r"\slash ∕ ⁄",
        "÷": r"\div",
        "≤": r"\le \leq \leqslant \leqq <= ⩽ ≦",
        "≥": r"\ge \geq \geqslant \geqq >= ⩾ ≧",
        "<": r"\lt",
        ">": r"\gt",
        "≠": r"\ne \neq \not=",
        "≈": r"\approx \simeq \doteq \cong \approxeq \thickapprox ≃ ≅ ≐",
        "∝": r"\propto \varpropto",
        ":=": r"\coloneqq \coloneq \triangleq \defeq ≔ ≜ ≝",
        "=:": r"\eqqcolon ≕",
        "≡": r"\equiv",
        "~": r"\sim ∼",
        "∈": r"\in",
        "→": r"\to \rightarrow \longrightarrow",
        "↓": r"\downarrow \searrow",
        "↑": r"\uparrow \nearrow",
        "⇒": r"\Rightarrow \Longrightarrow \implies \Leftrightarrow \Longleftrightarrow \iff"
        r" \Leftarrow \therefore \forall ⇔ ⟹ ⟺ ∴ ∀",
        "…": r"\ldots \dots \cdots \dotsc \dotsb \dotsm ... ⋯",
        "∞": r"\infty",
        "∂": r"\partial",
        "'": r"\prime ′ ’",
        "%": r"\%",
        ":": r"\colon",
        "|": r"\vert",
        "‖": r"\| \Vert \lVert \rVert \parallel",
        "∣": r"\mid",
        "[": r"\lbrack",
        "]": r"\rbrack",
        r"\{": r"\lbrace",
        r"\}": r"\rbrace",
        "⌊": r"\lfloor",
        "⌋": r"\rfloor",
        "⌈": r"\lceil",
        "⌉": r"\rceil",
        "⟨": r"\langle",
        "⟩": r"\rangle",
        r"\frac": r"\dfrac \tfrac \cfrac \nicefrac \sfrac",
        r"\binom": r"\dbinom \tbinom",
        r"\sum": "∑",
        r"\prod": "∏",
        r"\int": "∫",
        r"\iint": "∬",
        r"\quad": r"\qquad \hfill",
        "\\\\": r"\cr \newline",
        r"\hat": r"\widehat",
        r"\bar": r"\overline",
        r"\tilde": r"\widetilde",
        r"\under": r"\underline",
        r"\bold": r"\mathbf \boldsymbol \bm \pmb \vec \mathbfit \symbf \bf \textbf",
        r"\cal": r"\mathcal \mathscr",
        r"\bb": r"\mathbb \mathds \mathbbm \Bbb",
        r"\frak": r"\mathfrak",
        r"\top": r"\intercal ⊤ ᵀ",
    }
)
RELATION_SIGNS = frozenset(["=", "≠", "<", "≤", ">", "≥", "≈", "∝"])

# `\left.` and `\right.` are the brackets that are not printed.
BRACKETS = {
    "(": ")",
    "[": "]",
    "{": "}",
    r"\{": r"\}",
    "⌊": "⌋",
    "⌈": "⌉",
    "⟨": "⟩",
    r"\lvert": r"\rvert",
    r"\left.": r"\right.",
    r"\begin": r"\end",
}
CLOSERS = frozenset(BRACKETS.values())

GREEK = _commands(
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda "
    "mu nu xi pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega ell hbar "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
# As TeX draws them, which is not always as Unicode names them.
UNICODE_LETTERS = {"λ": "lambda", "Λ": "Lambda", "ℓ": "ell", "ϕ": "phi", "ϑ": "vartheta"}
ACCENTS = _commands("hat bar tilde under dot ddot check breve bold cal bb frak")
COMBINING = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar", "\u0305": r"\bar"}

# Functions whose argument needs no brackets.
OPERATOR_NAMES = frozenset(
    "exp log ln lg sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan".split()  # noqa: SIM905
)
# Read as one name even if typed without a backslash.
BARE_WORDS = OPERATOR_NAMES | {"Var", "var", "Cov", "cov", "Corr", "erf", "erfc", "max", "min"}
BARE_WORDS |= {"Pr", "logit", "sqrt", "Bin", "Beta", "Gamma", "Exp", "Poisson", "Bernoulli"}
COMMAND_WORDS = OPERATOR_NAMES | {"max", "min", "Pr", "erf", "erfc", "sgn"}
# Upright words that join formulas and name nothing.
CONNECTIVES = frozenset(
    "if for and or where with when otherwise else elsewhere since because by as so then thus "  # noqa: SIM905
    "hence given all iff but on in is".split()
)

UPRIGHT = _commands("mathrm operatorname mathsf mathit mathtt mathop mathnormal rm sf")
TEXTS = _commands("text textrm textit textsf texttt textsc textnormal textup mbox hbox emph")
SPACES = _commands(", ; : > thinspace medspace thickspace enspace space") | {"\\ ", "\\\n", "~"}
SIZES = frozenset(
    f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")
) | _commands("left right middle mleft mright")
IGNORED = _commands(
    "! / displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits nonumber notag "
    "negthinspace negmedspace negthickspace allowbreak displaybreak qedhere mathstrut strut relax "
    "ensuremath boxed smash mathord mathbin mathrel mathopen mathclose mathinner lefteqn xspace "
    "mathclap mathllap mathrlap shoveleft shoveright protect small footnotesize it cancel"
)
IGNORED_WITH_ARGUMENT = _commands(
    "label tag phantom hphantom vphantom hspace vspace mspace color textcolor intertext "
    "shortintertext"
)
# Environments that only arrange the rows of a display.
LAYOUTS = frozenset(["split", "aligned", "gathered", "multlined", "alignedat"])
MATRIX_SIGNS = _commands("top det otimes odot nabla dagger") | {"‖"}
