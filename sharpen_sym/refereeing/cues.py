"""Words before an equation that hint at what it is for."""

import re


def _starts_of_words(listed: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(listed.split(', '))})", re.IGNORECASE)


SOLVING = _starts_of_words(
    r"solv, solution, set(ting|s)?\b, equat(e|ing), equation$, iff?\b, when, satisf, condition, "
    r"root, such that, requir, constrain, suppos, assum, impl(y|ies), must, need, want, find, "
    r"unless, subject, equilibri, intersect, fixed point, balanc, match, meet, cross"
)
IDENTITY = _starts_of_words(
    r"identit, for (all|any|every), expand, recall, not(e|ing) that, relation, formula, "
    r"factor(i[sz]|ing), complet\w+ the square"
)
SPECIAL_CASE = _starts_of_words(
    r"under\b, null, equal(ly)?\b, assum, set(ting)?\b, if\b, when, case, since, because, vanish, "
    r"zero, standard, substitut, plug, insert, evaluat, at\b, identical, same, symmetr, uniform, "
    r"independen, i\.?i\.?d, stationar"
)
INEXACT = _starts_of_words(
    r"up to, ignor, dropp, omit, neglect, discard, approximat, asymptot, leading.order, "
    r"first.order(?! cond), wrong, incorrect, false\b(?! (pos|neg|disc)), mistake, erroneous, "
    r"fallac, not true, tempt, contradict, absurd, naive, modulo, mod\b, binary, indicator, "
    r"(common|known|classic) (error|misconception)"
)
ANOTHER_CASE = _starts_of_words(
    r"let\b, consider, example, suppos, now\b, instead, if\b, when, case, unbiased, alternativ, "
    r"correct, modif, whereas, while, under\b, otherwise, similar, likewise, analog, second, "
    r"another, new\b, take, choos, updat, for (a|an|the)\b, replac, redefin, version, variant"
)
CONCLUSION = _starts_of_words(
    r"thus, hence, therefore, finally, we (have|get|obtain|find), yield, becomes, gives, follows, "
    r"shows, so that, simplif, reduces, arrive"
)
DEFINING = _starts_of_words("defin")
MATRICES = _starts_of_words(r"matri(x|ces)\b, idempotent, projection, orthogonal, commut")
