import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharpen_sym.documents.document import Begin, Directive, End, Heading, Words
from sharpen_sym.documents.reading import read_document
from sharpen_sym.documents.tex import tokens_of
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Math


@pytest.fixture
def read(tmp_path):
    def read(text, name="paper.tex"):
        (tmp_path / name).write_text(text)
        return read_document(tmp_path / name)

    return read


def joined(tokens):
    return "".join(token.text for token in tokens).replace(" ", "")


def formulas(document):
    return [joined(part.tokens) for part in document.parts if isinstance(part, Math)]


def outline(document):
    return [joined(p.tokens) if isinstance(p, Math) else p for p in document.parts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\newcommand{\p}[2][2]{#2^{#1}} $\p a + \p[3]{b}$", "a^{2}+b^{3}"),
        (r"\def\r#1/#2;{\frac{#1}{#2}} $\r a+b/c;$", r"\frac{a+b}{c}"),
        (r"\def\a{1} \edef\b{\a\noexpand\a} \def\a{2} $\b$", "12"),
        (r"\def\a{1} {\def\a{2}} \begin{quote}\def\a{3}\end{quote} $\a$", "1"),
        (r"\def\a{1} {{\gdef\a{2}}} {\global\let\b\a} $\a\b$", "22"),
        (r"\let\old\log \renewcommand\log{\old_2} $\log x$", r"\log_2x"),
        (r"\def\a{1} \providecommand\a{2} \providecommand\E{F} $\a\E$", "1F"),
        (r"\def\m#1{\expandafter\def\csname v#1\endcsname##1{#1_##1}} \m x $\vx i$", "x_i"),
        (r"\makeatletter \def\a{\@ifstar\a@b c} \def\a@b{b} \makeatother $\a* \a$", "bc"),
        (r"\NewDocumentCommand\f{sO{n}m}{\IfBooleanT{#1}{-}#3_#2} $\f*{a} \f[k]{b}$", "-a_nb_k"),
        (r"\NewDocumentCommand\f{e{_^}r()}{#3\IfValueT{#2}{+#2}} $\f^2(g(x))$", "g(x)+2"),
        (r"\DeclareMathOperator*{\am}{am} $\am x$", r"\operatorname{am}x"),
        (r"\DeclarePairedDelimiter\f{[}{]} $\f*{a} \f[\big]{b}$", r"\left[a\right]\left[b\right]"),
        (r"\DeclarePairedDelimiterX\f[2]{(}{)}{#1,#2} $\f*{a}{b}$", r"\left(a,b\right)"),
        (r"\newenvironment{e}[1]{\begin{align}#1=}{\end{align}} \begin{e}{y} x \end{e}", "y=x"),
        (r"\def\e{\[} \def\ende{\]} \begin{e} x \end{e}", "x"),
        (r"\NewEnviron{e}{\[y=\BODY\]} \begin{e} x \end{e}", "y=x"),
        (r"\def\be{\begin{equation}} \def\ee{\end{equation}} \be x \ee", "x"),
        (r"\makeatletter \def\[{\@fleqn} \def\nonumber{\@off} \[x \nonumber\]", "x"),
        (r"\def\s{a+b} $\frac\s\s$", r"\frac{a+b}{a+b}"),
        (r"\def\w#1{\setbox0\hbox{#1}\box0} $\w{x}$", r"\w{x}"),
        (
            r"\def\l#1{\label{eq:#1}} \[x \l{a} \tag*{b} \cref{c}\]",
            r"x\label{eq:a}\tag{b}\eqref{c}",
        ),
        (r"\newif\ifa \atrue $\ifa 1\iffalse 2\fi\else 3\fi \unless\ifa 4\fi$", "1"),
        (r"\def\e#1{\if\relax\detokenize{#1}\relax 0\else#1\fi} $\e{} \e{\pi}$", r"0\pi"),
        (r"\def\n{2} $\ifnum\n>1 a\fi \ifcase\n b\or c\or d\else e\fi$", "ad"),
        (r"\ifx\a\undefined \def\a{1}\fi \ifdefined\a \else \def\a{2}\fi $\a \iff b$", r"1\iffb"),
        (r"\def\f#1{\ifthenelse{\equal{#1}{}}{0}{#1}} $\f{} \f{x}$", "0x"),
        (r"\newtoggle{t} \toggletrue{t} $\iftoggle{t}{a}{b}$", "a"),
        (r"\def\x{\ensuremath{x}} $\x \text{if \x}$", r"x\text{if$x$}"),
        (r"$\mbox{\boldmath $\mu$}$", r"\mbox{$\boldsymbol{\mu}$}"),
        (r"\usepackage{physics} $\cos[2](x) \log[x] \dd{x}$", r"\cos^{2}(x)\log[x]\mathrm{d}x"),
        (r"$\cos[2](x) \qty$", r"\cos[2](x)\qty"),
        (r"$\only<1>{?}\only<2->{a} \only<3->{+b} \alert<2>{c}$", "a+bc"),
        ("$a$ \\endinput\n$b$", "a"),
        (r"\begin{document} $a$ \end{document} $b$", "a"),
    ],
)
def test_runs_tex(read, text, expected):
    assert formulas(read(text)) == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\boxed{a = \textcolor{red}{b}} \color{blue} \phantom{x} \nonumber", "a=b"),
        (r"a \\[2pt] b \\ [c] \displaybreak[1]", r"a\\b\\[c]"),
        (r"\begin{array}[t]{c|c} a \end{array}", r"\begin{array}a\end{array}"),
        (r"\begin{aligned} [a] \end{aligned}", r"\begin{aligned}[a]\end{aligned}"),
        (r"\begin{dcases} a \end{dcases}", r"\begin{cases}a\end{cases}"),
        (r"a \hspace{-1pt} b \kern2pt c \hspace*{1cm} d", r"abc\quadd"),
        (r"\pdv{f}{x}{y}", r"\frac{\partial^2f}{\partialx\partialy}"),
        ("a % b\n + \\unknown{c}", r"a+\unknown{c}"),
    ],
)
def test_a_formula_loses_only_its_looks(text, expected):
    assert joined(tokens_of(text)) == expected


def test_an_argument_keeps_its_range_and_a_body_has_that_of_the_use():
    text = r"1 + \abs{x - \mu}"
    typed = {token.text: text[token.start : token.end] for token in tokens_of(text)}
    assert (typed["-"], typed[r"\mu"], typed[r"\left"]) == ("-", r"\mu", r"\abs{x - \mu}")


def test_one_formula_defines_nothing_for_the_next():
    tokens_of(r"\def\abs{y}")
    assert joined(tokens_of(r"\abs x")) == r"\left|x\right|"


def test_prose_keeps_its_structure(read):
    document = read(
        r"""\documentclass{article} \unknown{junk} \newtheorem{ex}{Example}[section]
        \begin{document} \section*[s]{On $x$} \label{s}
        \begin{ex}[Coins] By~\cite{a} and \ref{b}, 5\% of $n$:
        \begin{itemize} \item one \item two \end{itemize} \end{ex}

        \noindent{\bf Proof.} \textbf{Not} a title.
        \begin{align} a \intertext{so $b$} c \end{align} \end{document}"""
    )
    assert outline(document) == [
        *(Heading(1, "On $x$"), Begin("example"), Words("Coins\n")),
        *(Words(r"By and \eqref{b}, 5% of "), "n", Words(":\n"), Begin("itemize")),
        *(Begin("item"), Words("one\n"), End("item"), Begin("item"), Words("two\n"), End("item")),
        *(End("itemize"), End("example"), Heading(9, "Proof."), Words("Not a title. ")),
        *("a", Words(" so "), "b", "c", Words("\n")),
    ]
    assert document.parts[-2].environment == "align"


@pytest.mark.parametrize(
    "hidden",
    [
        "% $a$\n\\verb|$b$| 5\\% \\$3 \\iffalse $c$ \\fi \\url{a%$}",
        "\\begin{verbatim}$a$ % \\end{verbatim}",
        "\\lstnewenvironment{r}{}{} \\begin{r} d$a = e$b \\end{r}",
        "\\excludecomment{old} \\begin{old} $a$ \\end{old}",
        "\\begin{tabular}{>{$}c<{$}} \\end{tabular}",
        "<<a, echo=FALSE>>=\nd$a = e$b\n@\n\\Sexpr{d$a %% 2}",
    ],
)
def test_skips_comments_and_code(read, hidden):
    document = read(hidden + " $x$")
    assert (formulas(document), document.omissions) == (["x"], ())


@pytest.mark.parametrize("wrapper", ["{}", "\\newcommand\\w[1]{{#1}} \\w{{{}}}"])
def test_a_comment_comes_before_its_formula(read, wrapper):
    text = """$a$
        % sharpen: assume n > 2
        $b$ and $c$ % sharpen: skip
        \\[ d % sharpen: define
        \\] \\iffalse % sharpen: skip
        \\fi $e$"""
    parts = outline(read(wrapper.format(text if wrapper == "{}" else text.split("\\iffalse")[0])))
    found = [
        (p.place.line, p.verb, p.text, p.inside) if isinstance(p, Directive) else p
        for p in parts
        if not isinstance(p, Words)
    ]
    assert found[:7] == [
        *("a", (2, "assume", "n > 2", False), "b"),
        *((3, "skip", "", True), "c", (4, "define", "", True), "d"),
    ]
    assert found[7:] in ([], ["e"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (r"\def\a{\a x} \a", "does not stop"),
        (r"\def\a{\b\b} \def\b{\a\a} \a", "does not stop"),
        (r"\def\a#1{\a{#1#1}} \a y", "does not stop"),
        (r"\def\a{\csname\a} \a", "does not stop"),
        ("$a = 1", "never closed"),
        ("$$a = 1", "never closed"),
        (r"\begin{align} a \section{b}", "never closed"),
        (r"\boxed{a", "never closed"),
        (r"\ifjournal \[a\] \fi", "could not be decided"),
        (r"\begin{tikzpicture} \[a\] \end{tikzpicture}", "drawing"),
        (r"\input{nothing}", "no such file"),
    ],
)
def test_says_what_was_left_out_and_reads_on(read, text, reason):
    document = read(text + "\n\nThen $x$.")
    assert formulas(document) == ["x"]
    assert [(o.place.line, reason in o.reason) for o in document.omissions] == [(1, True)]


@pytest.mark.parametrize("opener", [r"\iffalse", r"\begin{verbatim}"])
def test_says_when_the_rest_is_lost(read, opener):
    assert "rest of the file" in read(opener + " $x$").omissions[0].reason


def test_refuses_endless_work(read):
    with pytest.raises(InputError, match="need more than"):
        read(r"\boxed{" * 3_000)


PIECES = r"""$ $$ \[ \] \( { } = x , \\ & % # #1 \def \a \b \newcommand \let \input \begin{align}
\end{align} \begin \end \text [ ] ` ``` <!-- --> \DeclarePairedDelimiter \csname \endcsname \ifx
\if \else \fi \expandafter \edef \NewDocumentCommand \newenvironment \intertext \section \textbf
\item \frac \ifnum 1 \label \string \hspace \only < > ::: {math} - * --- \newtheorem \kern"""


@given(
    st.lists(st.sampled_from([*PIECES.split(), "\n", "\n\n", " "]), max_size=25).map("".join),
    st.sampled_from(["a.tex", "a.md"]),
)
def test_any_text_can_be_read(tmp_path_factory, text, name):
    path = tmp_path_factory.mktemp("fuzz") / name
    path.write_text(text)
    for part in read_document(path).parts:
        tokens = part.tokens if isinstance(part, Math) else ()
        assert all(0 <= token.start < token.end <= len(text) for token in tokens)
