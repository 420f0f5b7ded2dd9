"""What LaTeX's environments are for."""

DISPLAYS = frozenset(
    "equation align alignat xalignat xxalignat flalign gather multline eqnarray displaymath dmath"
    " dgroup IEEEeqnarray empheq numcases subnumcases subeqnarray".split()
)
# These belong inside a formula. MathJax also takes them for a display of their own.
INNER = frozenset(
    "aligned alignedat gathered split cases array matrix pmatrix bmatrix vmatrix".split()
)
CODE = frozenset(
    "verbatim Verbatim BVerbatim LVerbatim semiverbatim spverbatim lstlisting minted alltt Sinput"
    " Soutput Scode Code CodeInput CodeOutput Highlighting pycode".split()
)
COMMENTS = frozenset("comment filecontents CCSXML".split())
DRAWINGS = frozenset("tikzpicture tikzcd picture pspicture circuitikz pgfpicture".split())
# These change the look of their text, and so neither end a paragraph nor open a block.
LOOKS = frozenset(
    "document center flushleft flushright tiny scriptsize footnotesize small normalsize large Large"
    " em samepage sloppypar singlespace doublespace spacing subequations linenomath widetext"
    " knitrout kframe Schunk CodeChunk landscape fleqn".split()
)
# The arguments that only say how to set it: `o` is optional and `m` mandatory.
SETTINGS = {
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
OPEN, CLOSE = r"\open", r"\close"


def name_in(text: str) -> str:
    r"""The name in `\begin{name}`, without a star."""
    return text[text.index("{") + 1 : -1].removesuffix("*")
