"""What LaTeX's environments are for."""


def listed(names: str) -> frozenset[str]:
    return frozenset(names.split())


DISPLAYS = listed(
    "equation align alignat xalignat xxalignat flalign gather multline eqnarray displaymath dmath"
    " dgroup IEEEeqnarray empheq subeqnarray"
)
OPENERS = listed(r"$ \[ \(") | {rf"\begin{{{n}{star}}}" for n in DISPLAYS for star in ("", "*")}
# These belong inside a formula. MathJax also takes them for a display of their own.
INNER = listed("aligned alignedat gathered split cases array matrix pmatrix bmatrix vmatrix")
CODE = listed(
    "verbatim Verbatim BVerbatim LVerbatim semiverbatim spverbatim lstlisting minted alltt Sinput"
    " Soutput Scode Code CodeInput CodeOutput Highlighting pycode"
)
COMMENTS = listed("comment filecontents CCSXML")
DRAWINGS = listed("tikzpicture tikzcd picture pspicture circuitikz pgfpicture")
# These change the look of their text, and so neither end a paragraph nor open a block.
LOOKS = listed(
    "document center flushleft flushright tiny scriptsize footnotesize small normalsize large Large"
    " em samepage sloppypar singlespace doublespace spacing subequations linenomath widetext"
    " knitrout kframe Schunk CodeChunk landscape fleqn"
)
# These keep their meaning, however a style redefines them.
STANDARD = DISPLAYS | INNER | CODE | listed("document proof itemize enumerate subequations")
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
OPEN, CLOSE = r"\open block", r"\close block"


def name_in(text: str) -> str:
    r"""The name in `\begin{name}`, without a star."""
    return text[text.index("{") + 1 : -1].removesuffix("*")
