"""Put a certificate into words, for headers, docstrings and refusals."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from sharpen_sym.results.certificate import Certificate, Sample
from sharpen_sym.symbolic.printing import as_text, domain_as_text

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
