"""The words in exported source: its header, a name for each step, a remark on each choice.

A *step* is an `Op`: one operation of the exported program, with a `name` such as "add" and operands
in `args`. A "number" has its value in `data[0]`. A "where" is a *choice*: (test, if true, if not).
A "within" is (guard, value), and passes a value into one branch of a choice.

`name_for` names a step's variable from `_NAMES`, unless `_special_name` knows the pattern: a + b is
`a_plus_b`, or `total` if an operand has no name. `remark_on` writes the comment beside a choice.
The second half words a `Certificate`, the error of the exported code as measured at sample points.
"""

import math
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

from sharpen_sym.export.ir.graph import CONDITIONS, Op
from sharpen_sym.results.certificate import Certificate, Sample
from sharpen_sym.symbolic.printing import as_text, domain_as_text

_EXTREME = 1e90  # a threshold beyond this, or below its inverse, guards the range of floats
_LONGEST = 16  # characters in a name
_NUMBERS = {0.0: "zero", 0.5: "half", 1.0: "one", 2.0: "two"}

# What a step is called where its operands have names, and where they have not.
_NAMES = {
    "add": ("{0}_plus_{1}", "total"),
    "subtract": ("{0}_minus_{1}", "gap"),
    "multiply": ("{0}_{1}", "product"),
    "divide": ("{0}_over_{1}", "ratio"),
    "negative": ("minus_{0}", "negated"),
    "abs": ("abs_{0}", "magnitude"),
    "sqrt": ("sqrt_{0}", "root"),
    "power": ("{0}_to_{1}", "raised"),
    "polynomial": ("series", "series"),
    "count_deviance": ("deviance", "deviance"),
    "stirling_factor": ("stirling_{0}", "stirling"),
    "maximum": ("larger", "larger"),
    "minimum": ("smaller", "smaller"),
    "fmax": ("larger", "larger"),
    "fmin": ("smaller", "smaller"),
    "scale": ("scaled_{0}", "scaled"),
    "finite": ("finite_{0}", "correction"),
    "less": ("{0}_below_{1}", "is_below"),
    "at_most": ("{0}_up_to_{1}", "is_below"),
    "equal": ("{0}_is_{1}", "on_edge"),
    "unequal": ("{0}_is_not_{1}", "off_edge"),
    "either": ("one_holds", "one_holds"),
    "not": ("not_{0}", "otherwise"),
}


def identifiers(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """Distinct ASCII identifiers, as close to the names as is safe."""
    used, found = set(taken), {}
    for name in names:
        spelt = re.sub(r"[\u0391-\u03c9]", _greek, name)
        safe = re.sub(r"\W", "_", spelt, flags=re.ASCII).lstrip("_")
        safe = re.sub(r"__+$", "_", safe)  # Stan keeps that ending to itself
        if not safe[:1].isalpha() or safe.startswith(("ss_", "M_", "FP_")):
            safe = "x" + safe
        while safe in used:
            safe += "2" if safe.endswith("_") else "_"
        used.add(safe)
        found[name] = safe
    return found


def _greek(letter: re.Match[str]) -> str:
    word = unicodedata.name(letter[0], "x").split()[-1].replace("LAMDA", "LAMBDA")
    return word.lower() if letter[0].islower() else word.title()


def bare(op: Op) -> Op:
    """The step without the `within` that `ir.branches` wraps it in."""
    while op.name == "within":
        _guard, op = op.args
    return op


def name_for(op: Op, named: Mapping[Op, str]) -> str:
    """A name that says what the step computes. `named` has the steps that have names already."""
    args = [bare(arg) for arg in op.args]
    if not args:
        return "constant"
    if op.name == "within":
        return f"safe_{_stem(bare(op), named)}"
    if op.name == "where":
        test, *branches = args
        return _name_of_choice(test, branches, named)
    if op.name in CONDITIONS and _guards_range(op):
        return "in_range"
    if len(args) == 2 and (special := _special_name(op, named)):
        return special
    return _name_from_table(op.name, args, named)


def _stem(op: Op, named: Mapping[Op, str]) -> str:
    """The name that a step has or would have, without its number."""
    return re.sub(r"_\d+$", "", named.get(op) or name_for(op, named))


def _name_of_choice(test: Op, branches: Sequence[Op], named: Mapping[Op, str]) -> str:
    steps = [branch for branch in branches if branch.name != "number"]
    if not steps:  # a choice between two numbers
        return "shrink" if _guards_range(test) else "factor"
    if len(steps) == 2 and steps[0] is -steps[1]:  # x or -x, which is named as abs(x)
        unsigned = min(steps, key=lambda step: step.name == "negative")
        return name_for(abs(unsigned), named)
    return _stem(steps[0], named)


def _special_name(op: Op, named: Mapping[Op, str]) -> str | None:
    """The name for a well-known pattern of two operands."""
    left, right = args = [bare(arg) for arg in op.args]
    match op.name:
        case "both":  # a & b
            return _stem(right, named) if right.name == "not" else f"also_{_stem(right, named)}"
        case "multiply" if left is right:  # x * x
            squared = f"{named.get(left)}_squared"
            return squared if left in named and len(squared) <= _LONGEST else "square"
        case "multiply" | "divide" if "count_deviance" in (left.name, right.name):
            return "deviance"
        case "divide" if (left.name, right.name) == ("subtract", "argument"):  # (x - mu) / sigma
            return "z"
        case "divide" if all(_is_stirling(arg, named) for arg in args):
            return "stirling"
        case "add" | "subtract" if _is_in_logs(op):  # log(a) - 2 * log(b)
            return "in_logs"
        case "subtract" if left.name != "number":
            return "total" if left.name in ("add", "subtract") else "gap"
    return None


def _is_stirling(op: Op, named: Mapping[Op, str]) -> bool:
    return op.name == "stirling_factor" or _stem(op, named) == "stirling"


def _name_from_table(operation: str, args: Sequence[Op], named: Mapping[Op, str]) -> str:
    pattern, general = _NAMES.get(operation, (operation + "_{0}", ""))
    words = [named.get(arg) or _number_word(arg) for arg in args]
    specific = pattern.format(*words) if all(words[: pattern.count("{")]) else ""
    for name in (specific, general):
        if name[:1].isalpha() and len(name) <= _LONGEST:
            return name
    name = pattern.format(_stem(args[0], named))
    return name if len(name) <= _LONGEST else pattern.format("term")


def _number_word(op: Op) -> str:
    return _NUMBERS.get(op.data[0], "") if op.name == "number" else ""


def _is_in_logs(op: Op) -> bool:
    """Whether it is a sum of logarithms, with constant weights."""
    op = bare(op)
    if op.name in ("add", "subtract", "negative", "multiply"):
        return all(arg.name == "number" or _is_in_logs(arg) for arg in op.args)
    if op.name == "where":
        _test, chosen, _other = op.args
        return _is_in_logs(chosen)
    return op.name in ("log", "log1p")


def _guards_range(test: Op) -> bool:
    """Whether the test is against overflow or underflow."""
    if test.name in ("both", "either"):
        return all(map(_guards_range, test.args))
    sizes = [abs(arg.data[0]) for arg in test.args if arg.name == "number"]
    return any(size > _EXTREME or 0 < size < 1 / _EXTREME for size in sizes)


def remark_on(choice: Op, text: Callable[[Op], str]) -> str:
    """What the branches of a `where` are for. `text` gives a step's source."""
    test, chosen, other = map(bare, choice.args)
    if chosen.name == "number" and math.isnan(chosen.data[0]):
        return "no value here"
    comparisons = _comparisons(test)
    if all(part.name == "equal" for part in comparisons):  # x == 0
        equations = [" = ".join(map(text, part.args)) for part in comparisons]
        return (" or " if test.name == "either" else " and ").join(equations) + ": the limit"

    first = comparisons[0]
    limit = next((arg.data[0] for arg in first.args if arg.name == "number"), None)
    if limit is None:  # x < y
        return "by which is larger"
    subject = next((arg for arg in first.args if arg.name != "number"), test)
    if is_size := subject.name == "abs":
        (subject,) = subject.args
    what = text(subject) if len(text(subject)) <= _LONGEST else "it"
    if _guards_range(test):  # x < 1e300
        remark = f"{what} may {_risk(limit, is_two_sided=len(comparisons) > 1)}"
        return f"{remark}: then in logs" if _is_in_logs(other) else remark
    if limit == 0:  # x < 0
        return f"each side of {what} = 0"
    # abs(x) < 0.1 gives "x near 0, or far from 0", and x < 5 gives "low x, or high x".
    sides = [f"{what} near 0", "far from 0"] if is_size else [f"low {what}", f"high {what}"]
    _smaller, larger = first.args
    if larger.name != "number":
        sides.reverse()
    return f"{sides[0]}{_series_note(chosen)}, or {sides[1]}{_series_note(other)}"


def _risk(limit: float, *, is_two_sided: bool) -> str:
    if is_two_sided:
        return "be out of range"
    return "overflow" if abs(limit) > 1 else "underflow"


def _comparisons(test: Op) -> list[Op]:
    """The tests that are joined by & and | in this one."""
    if test.name not in ("both", "either"):
        return [test]
    return [part for arg in test.args for part in _comparisons(arg)]


def _series_note(branch: Op) -> str:
    nearest = [branch, *branch.args, *(op for arg in branch.args for op in arg.args)]
    return " (a series)" if any(op.name == "polynomial" for op in nearest) else ""


# Put a certificate into words, for headers, docstrings and refusals.

_UNIT = (
    "A unit is one ulp of the true value, plus its change when each argument moves by one ulp. "
    "This is a measurement, not a proof."
)
_MODEL_UNIT = (
    "A unit is 2.2e-16 of the value, or of the terms' sizes where a sum or integral cancels"
)


def _place(sample: Sample) -> str:
    return ", ".join(f"{name} = {x!r}" for name, x in sample.point.items()) or "its one value"


def subject(certificate: Certificate) -> list[str]:
    """The lines that state the formula and its domain."""
    return [
        f"Formula: {as_text(certificate.formula)}",
        f"Domain: {', '.join(domain_as_text(certificate.domain)) or 'all real numbers'}",
    ]


def measurement(certificate: Certificate) -> list[str]:
    """The measurement in full, for a docstring or the terminal."""
    if certificate.declined is not None:
        return summary(certificate)
    worst = certificate.worst
    verdict = "within" if certificate.passed else "which MISSES"
    lines = [
        f"Worst error on {len(certificate.samples)} points: {worst.error:.2g} units, "
        f"{verdict} the bound of {certificate.bound:g}, at {_place(worst)}.",
        f"Worst error of the formula as written: {certificate.naive_error:.2g} units.",
    ]
    if certificate.unsettled:
        lines.append(f"The true value was out of reach at {certificate.unsettled} more points.")
    return [*lines, _UNIT]


def summary(certificate: Certificate, caveats: Sequence[str] = ()) -> list[str]:
    """The measurement in brief, for the header of source. That of a formula ends with `caveats`."""
    verdict = "within" if certificate.passed else "which MISSES"
    points = f"{len(certificate.samples)} points"
    if certificate.unsettled:
        points += f" ({certificate.unsettled} more had no true value in reach)"
    if not certificate.samples:
        return ["It gave no value at any point whose true value was in reach."]
    if certificate.declined is not None:  # of a model
        is_compiled = certificate.language == "numba"
        effect = "" if is_compiled else ", plus the effect of an ulp in each argument"
        return [
            f"Worst error on {points}: {certificate.worst.error:.2g} units, {verdict} the bound of "
            f"{certificate.bound:.2g} (a relative error of {certificate.bound * 2.0**-52:.0e}). "
            f"{_MODEL_UNIT}{effect}. Measured, not a proof.",
            "It gives no value where its floats overflow, do not converge or could miss the bound: "
            f"at {certificate.declined:.0%} of the everyday points tried. In the code, a doubt "
            "bounds a rounding error, in units of 2^-53.",
        ]
    return [
        f"Worst error on {points}: "
        f"{certificate.worst.error:.2g} units, {verdict} the bound of {certificate.bound:g} "
        f"(as written: {certificate.naive_error:.2g}). A unit is an ulp of the value plus the "
        "effect of an ulp in each argument. Measured, not a proof.",
        *caveats,
    ]


def derivatives(
    certificates: Mapping[tuple[str, ...], Certificate],
    lacking: Sequence[tuple[str, ...]],
    autodiff: Sequence[str],
    if_lacking: str,
) -> list[str]:
    """What was measured of the derivatives, each of which is named by the arguments it is by.

    `autodiff` names what takes each order, and `if_lacking` says what becomes of a lacking one.
    """
    lines = []
    for order, way in enumerate(autodiff, 1):
        if own := [found for by, found in certificates.items() if len(by) == order]:
            line = (
                f"Worst error of {way} on {min(len(found.samples) for found in own)} points or "
                f"more: {max(found.worst.error for found in own):.2g} units, within the bound of "
                f"{own[0].bound:.2g} (a relative error of {own[0].bound * 2.0**-52:.0e})."
            )
            if declined := max(found.declined or 0 for found in own):
                line += f" It is NaN at up to {max(declined, 0.01):.0%} of the everyday points."
            lines.append(line)
    if lacking:
        listed = "; ".join(" and ".join(by) for by in lacking)
        lines.append(f"No accurate code was found for the derivative by {listed}. It {if_lacking}.")
    if certificates:
        lines.append("Where they would be inaccurate, they are NaN. No higher order is certified.")
    return lines


def absence(reason: str) -> str:
    """What stands in place of a measurement that could not be made."""
    return f"This source was not run and has no certificate: {reason}"


def region(certificate: Certificate) -> str:
    """Where the bound is missed."""
    if not certificate.samples:
        return "as no value of it could be confirmed: an integral may diverge, or be too hard"
    missed = [sample for sample in certificate.samples if sample.error > certificate.bound]
    spans = []
    for name in (x for x, value in certificate.worst.point.items() if type(value) is not tuple):
        low, high = (extreme(sample.point[name] for sample in missed) for extreme in (min, max))
        spans.append(_span(name, low, high))
    within = f", all with {', '.join(spans)}" if spans else ""
    return (
        f"at {len(missed)} of {len(certificate.samples)} points{within}; "
        f"the worst is {certificate.worst.error:.2g} units at {_place(certificate.worst)}"
    )


def _span(name: str, low: float, high: float) -> str:
    ends = f"{low:.6g}", f"{high:.6g}"
    if ends[0] != ends[1]:
        return f"{ends[0]} <= {name} <= {ends[1]}"
    return f"{name} {'=' if low == high else 'near'} {ends[0]}"


def wrapped(paragraphs: Iterable[str], width: int) -> list[str]:
    """Lines that are safe in a comment or docstring of any language, whatever a user wrote."""
    lines = []
    for paragraph in paragraphs:
        printable = "".join(c if c.isprintable() else " " for c in paragraph)
        safe = printable.replace("\\", "∖").replace('"', "'").replace("??", "?¿")
        lines += textwrap.wrap(safe, width, subsequent_indent="  ", break_on_hyphens=False) or [""]
    return lines
