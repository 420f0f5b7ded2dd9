"""What LaTeX's commands and Unicode's characters stand for.

Most tables map the form that a tree holds to its other spellings, separated by spaces. To accept a
new spelling, add it to its row. A new sign also needs its LaTeX in `styles._SIGNS`.
"""

_LETTER_NAMES = (
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda "
    "mu nu xi pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega ell hbar "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
LETTER_COMMANDS = {
    letter: "\\" + name
    for letter, name in zip(
        "αβγδϵεζηθϑικϰλμνξπϖρϱσςτυϕφχψωℓℏΓΔΘΛΞΠΣΥΦΨΩ", _LETTER_NAMES.split(), strict=True
    )
}


def _spellings(table: dict[str, str]) -> dict[str, str]:
    """Invert a table, so that each spelling maps to what it stands for."""
    return {spelling: sign for sign, listed in table.items() for spelling in listed.split()}


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


def _commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


LETTERS = {command: letter for letter, command in LETTER_COMMANDS.items()}
LETTERS |= {"\\up" + command[1:]: letter for command, letter in LETTERS.items()}
LETTERS |= {"\\var" + command[1:]: c for c, command in LETTER_COMMANDS.items() if c.isupper()}
LETTERS |= {r"\imath": "i", r"\jmath": "j", "µ": "μ", "∆": "Δ", r"\triangle": "Δ"}

# Two forms of one letter: that of `\phi`, and that of `\varphi`.
VARIANTS = {"ϕ": "φ", "ϵ": "ε", "ϑ": "θ"}

ROW, CELL, QUAD = "\\\\", "&", r"\quad"
# What a bar with no partner means: P(A | B), KL(q ‖ p) and F(x)|_0^1.
GIVEN, PARALLEL, EVALUATED_AT = "∣", "∥", r"\at"

_RELATIONS = {
    "=": r"\eq \xlongequal",
    "≠": r"\ne \neq",
    "<": r"\lt \textless",
    ">": r"\gt \textgreater",
    "≤": r"\le \leq \leqslant \leqq ⩽ ≦",
    "≥": r"\ge \geq \geqslant \geqq ⩾ ≧",
    "≈": r"\approx \simeq \doteq \cong \approxeq \thickapprox \fallingdotseq ≃ ≅ ≐",
    "∝": r"\propto \varpropto",
    ":=": r"\coloneqq \coloneq \triangleq \defeq \colonequals ≔ ≜ ≝",
    "=:": r"\eqqcolon \eqcolon ≕",
    "≡": r"\equiv",
    "≢": "",
    "~": r"\sim \thicksim \backsim \textasciitilde ∼",
    "≁": r"\nsim",
    "∈": r"\in",
    "∉": r"\notin",
    "∋": r"\ni",
    "⊂": r"\subset \subseteq \subsetneq ⊆",
    "⊃": r"\supset \supseteq \supsetneq ⊇",
    "→": r"\to \rightarrow \longrightarrow \rightsquigarrow \leadsto \xrightarrow ⟶",
    "←": r"\gets \leftarrow \longleftarrow \xleftarrow",
    "↔": r"\leftrightarrow \longleftrightarrow \leftrightarrows \rightleftarrows",
    "↦": r"\mapsto \longmapsto",
    "↓": r"\downarrow \searrow",
    "↑": r"\uparrow \nearrow",
    "⊥": r"\perp \bot \Perp \upmodels ⟂ ⫫",
    "⊥̸": r"\nperp",
    "≪": r"\ll",
    "≫": r"\gg",
    "≲": r"\lesssim \lessapprox",
    "≳": r"\gtrsim \gtrapprox",
    "≍": r"\asymp",
    "≺": r"\prec",
    "≻": r"\succ",
    "⪯": r"\preceq \preccurlyeq",
    "⪰": r"\succeq \succcurlyeq",
}
_INFIXES = {
    "·": r"\cdot \cdotp \centerdot \bullet ⋅ ∙ •",
    "*": r"\ast \star ∗ ⋆",
    "×": r"\times",
    "⊗": r"\otimes",
    "⊙": r"\odot",
    "∘": r"\circ °",
    "⊕": r"\oplus",
    "∪": r"\cup",
    "∩": r"\cap",
    "∖": r"\setminus \backslash \smallsetminus",
    "∧": r"\wedge \land \&",
    "∨": r"\vee \lor",
    "mod": r"\bmod \mod",
    "/": r"\slash ∕ ⁄",
    "÷": r"\div",
}
_SYMBOLS = {
    "∞": r"\infty",
    "…": r"\ldots \dots \cdots \dotsc \dotsb \dotsm \dotsi \dotso \hdots \ddots \iddots ⋯ ⋱",
    "⋮": r"\vdots",
    "∅": r"\emptyset \varnothing",
    "⊤": r"\top \intercal",
    "†": r"\dagger \dag",
}
_BIG_OPERATORS = {
    "∑": r"\sum",
    "∏": r"\prod",
    "⋃": r"\bigcup",
    "⋂": r"\bigcap",
    "⨁": r"\bigoplus",
    "⨂": r"\bigotimes",
}
_IMPLICATIONS = {
    "⇒": r"\Rightarrow \Longrightarrow \implies \therefore \Downarrow ⟹ ∴",
    "⇔": r"\Leftrightarrow \Longleftrightarrow \iff \Updownarrow ⟺",
    "⇐": r"\Leftarrow \Longleftarrow \impliedby",
}
_OTHERS = {
    "-": r"− – ‐ \textendash \textminus",
    "±": r"\pm",
    "∓": r"\mp",
    "∫": r"\int \iint \iiint \oint \intop ∬",
    "∂": r"\partial",
    "∇": r"\nabla \triangledown \bigtriangledown",
    "′": r"' \prime ’",
    "%": r"\%",
    ":": r"\colon \vcentcolon",
    ".": r"\ldotp",
    "|": r"\vert \lvert \rvert \textbar",
    "‖": r"\| \Vert \lVert \rVert",
    GIVEN: r"\mid",
    PARALLEL: r"\parallel",
    "[": r"\lbrack",
    "]": r"\rbrack",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    "(": r"\lparen \lgroup",
    ")": r"\rparen \rgroup",
    "⌊": r"\lfloor",
    "⌋": r"\rfloor",
    "⌈": r"\lceil",
    "⌉": r"\rceil",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "¬": r"\neg \lnot",
    "#": r"\#",
    QUAD: r"\quad \qquad \hfill",
    ROW: r"\\ \cr \newline \tabularnewline",
    r"\not": r"\not \centernot",
    r"\over": r"\over",
    r"\choose": r"\choose",
    r"\atop": r"\atop",
}
SIGNS = _spellings(_RELATIONS | _INFIXES | _SYMBOLS | _BIG_OPERATORS | _IMPLICATIONS | _OTHERS)
RELATIONS, INFIXES, SYMBOLS, BIG_OPERATORS, IMPLICATIONS = map(
    frozenset, (_RELATIONS, _INFIXES, _SYMBOLS, _BIG_OPERATORS, _IMPLICATIONS)
)
PLUSES = _set("+ - ± ∓")
OPERATORS = PLUSES | INFIXES
LAYOUT = frozenset([ROW, CELL, QUAD])
PUNCTUATION = _set(", ; .")

# Pairs of signs that are read as one.
LIGATURES = {
    (":", "="): ":=",
    ("=", ":"): "=:",
    ("<", "="): "≤",
    (">", "="): "≥",
    ("=", "="): "=",
    ("=", ">"): "⇒",
    ("-", ">"): "→",
    ("<", "<"): "≪",
    (">", ">"): "≫",
    ("⊥", "⊥"): "⊥",
    ("⊥̸", "⊥"): "⊥̸",
    (".", "."): "…",
    ("…", "."): "…",
    ("…", "…"): "…",
    (r"\not", "="): "≠",
    (r"\not", "∈"): "∉",
    (r"\not", "≡"): "≢",
    (r"\not", "~"): "≁",
    (r"\not", "⊥"): "⊥̸",
}

ACCENTS = _spellings(
    {
        "hat": "\\hat \\widehat \\Hat \u0302",
        "bar": "\\bar \\overline \\widebar \\Bar \u0304 \u0305",
        "tilde": "\\tilde \\widetilde \\Tilde \u0303",
        "dot": "\\dot \u0307",
        "ddot": "\\ddot \u0308",
        "check": "\\check \\widecheck \u030c",
        "breve": "\\breve \u0306",
        "under": r"\underline \underbar \utilde",
    }
)
FACES = _spellings(
    {
        "bold": r"\mathbf \boldsymbol \bm \pmb \vec \mathbfit \symbf \bold \mathbold"
        r" \overrightarrow",
        "cal": r"\mathcal \mathscr \EuScript",
        "bb": r"\mathbb \mathds \mathbbm \Bbb",
        "frak": r"\mathfrak",
    }
)
# A switch lasts to the end of its group.
SWITCHES = _spellings({"bold": r"\bf \boldmath \bfseries", "cal": r"\cal", "": r"\rm \sf \tt \sc"})
# Commands that set one argument above another.
FRACTIONS = _spellings(
    {"frac": r"\frac \dfrac \tfrac \cfrac \nicefrac \sfrac", "binom": r"\binom \dbinom \tbinom"}
)
UPRIGHT = _commands("mathrm mathsf mathit mathtt mathup")
OPERATOR_MAKERS = _commands("operatorname operatornamewithlimits mathop")
TEXTS = _commands(
    "text textrm textit textsf texttt textsc textnormal textup textsl textbf textmd mbox hbox emph"
)
# Narrow spaces. The wide ones are spellings of `QUAD`.
SPACES = _commands(", ; : > thinspace medspace thickspace enspace enskip space") | {"\\ ", "~"}
SPACES |= {"\\\n", "\u00a0", "\u2009"}
# The side that a sized bracket takes: "l" or "r" as a hint, and "left" or "right" for certain.
SIZES = {
    f"\\{size}{side}": side for size in ("big", "Big", "bigg", "Bigg") for side in ("", *"lrm")
} | _spellings({"left": r"\left \mleft", "right": r"\right \mright", "m": r"\middle"})
SIDES = _set("left right l r m")
# Bars whose names say which side they take.
SIDED = _spellings({"l": r"\lvert \lVert", "r": r"\rvert \rVert"})
# Tokens that are dropped, because they change only the look.
IGNORED = _commands(
    "! / - $ displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits nonumber notag "
    "negthinspace negmedspace negthickspace allowbreak displaybreak qedhere mathstrut strut relax "
    "ensuremath boxed smash mathord mathbin mathrel mathopen mathclose mathinner lefteqn xspace "
    "mathclap mathllap mathrlap shoveleft shoveright protect small footnotesize scriptsize tiny "
    "large Large normalsize it em mit normalfont upshape itshape rmfamily sffamily unboldmath "
    "mathnormal cancel bcancel xcancel hline qed square blacksquare Box checkmark nobreak pounds"
) | {" ", "$", "\u200b"}
# Environments that only arrange the rows of a formula.
ARRANGEMENTS = _set("aligned alignedat split gathered multlined multline")

# Functions whose operand needs no bracket. The wide ones take the rest of the product.
WIDE_FUNCTIONS = _set("tr Tr trace Var var Cov cov")
FUNCTIONS = WIDE_FUNCTIONS | _set(
    "exp log ln lg sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan det Pr logit "
    "expit diag Diag vec vech rank sgn sign erf erfc dim arg Re Im logdet"
)
EXTREMES = _set("lim max min sup inf argmax argmin")
# Commands that LaTeX or its packages set as the name of an operator.
NAMED = _commands("gcd ker deg liminf limsup") | {"\\" + name for name in FUNCTIONS | EXTREMES}

# Words that join formulas and name nothing.
CONNECTIVES = _set(
    "if for and or where with when whenever otherwise else elsewhere since because by as so then "
    "thus hence therefore given iff but on in is are using such s.t i.e e.g subject from which "
    "while whereas unless provided assuming under let implies gives that to w.p a.s i.i.d iid"
)
