"""LaTeX's environments, grouped by how they are read. Add a new one to its group."""


def name_set(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Displayed formulas.
DISPLAYS = name_set(
    "equation align alignat xalignat xxalignat flalign gather multline eqnarray displaymath dmath"
    " dgroup IEEEeqnarray empheq subeqnarray"
)
# Tokens that open a formula.
OPENERS = name_set(r"$ \[ \(") | {rf"\begin{{{n}{star}}}" for n in DISPLAYS for star in ("", "*")}
# These belong inside a formula. MathJax also takes them for a display of their own.
INNER = name_set("aligned alignedat gathered split cases array matrix pmatrix bmatrix vmatrix")
# The content of these three groups is not read as TeX.
CODE = name_set(
    "verbatim Verbatim BVerbatim LVerbatim semiverbatim spverbatim lstlisting minted alltt Sinput"
    " Soutput Scode Code CodeInput CodeOutput Highlighting pycode"
)
COMMENTS = name_set("comment filecontents CCSXML")
DRAWINGS = name_set("tikzpicture tikzcd picture pspicture circuitikz pgfpicture")
# These change the look of their text, and so neither end a paragraph nor open a block.
FORMATTING = name_set(
    "document center flushleft flushright tiny scriptsize footnotesize small normalsize large Large"
    " em samepage sloppypar singlespace doublespace spacing subequations linenomath widetext"
    " knitrout kframe Schunk CodeChunk landscape fleqn"
)
# These keep their meaning, however a style redefines them.
STANDARD = DISPLAYS | INNER | CODE | name_set("document proof itemize enumerate subequations")
# The arguments that only say how to set it: `o` is optional and `m` mandatory.
LAYOUT_ARGUMENTS = {
    name: arguments
    for arguments, names in {
        "o": "figure table itemize enumerate description algorithm algorithmic columns frame"
        " tcolorbox mdframed dmath dgroup compactitem compactenum inparaenum",
        "m": "alignat xalignat xxalignat subarray multicols spacing thebibliography adjustbox",
        "om": "array alignedat tabular longtable column subfigure IEEEeqnarray IEEEeqnarraybox"
        " empheq deluxetable",
        "mm": "tabularx tabulary list",
        "ooom": "minipage",
        "omom": "wrapfigure",
    }.items()
    for name in names.split()
}
# Markers around the text of an environment that the author defined. No text is spelled so.
OPEN, CLOSE = r"\open block", r"\close block"


def name_in(text: str) -> str:
    r"""The name in `\begin{name}`, without a star."""
    return text[text.index("{") + 1 : -1].removesuffix("*")
