"""Run a model's source on cases, with its language's own tools."""

from collections.abc import Sequence

import numpy as np

from sharpen_sym.export.backends import layouts, runners
from sharpen_sym.export.backends.dialects import JAX, PYTHON, STAN, C, Language, R
from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.models import observations
from sharpen_sym.export.models.sources.outline import Outline
from sharpen_sym.export.models.true_values import Case

# `given` holds each argument of each case as its length and then its numbers.
_IN_PYTHON = """\
{calls}
rest = iter(given)
for _ in range({count}):
    args = [[next(rest) for _ in range(int(next(rest)))] for _ in {vectors}]
    args = [numpy.array(x if vector else x[0]) for x, vector in zip(args, {vectors})]
    for function, size in calls:
        try:
            put(numpy.broadcast_to(function(*args), size))
        except ValueError as failure:
            assert str(failure).startswith("no value here"), failure
            put([numpy.nan] * size)
"""
_PYTHON_CALLS = """\
calls = [(exported, 1)]
calls += [(exported_gradient, {slopes})] if {slopes} else []"""
_JAX_CALLS = """\
def everything(*x):
    found = [exported(*x), *(exported_gradient(*x) if {slopes} else ())]
    if first := {first}:
        found += [jnp.ravel(slope)[-1] for slope in jax.grad(exported, first)(*x)]
    if twice := {twice}:
        rows = jax.hessian(exported, twice)(*x)
        found += [entry for k, row in enumerate(rows) for entry in row[k:]]
    return jnp.stack(found)
calls = [(jax.jit(everything), {width})]"""
_IN_R = """\
at <- 1
take <- function(k) {{
  found <- given[at + seq_len(given[at])]
  at <<- at + 1 + length(found)
  found
}}
for (case in seq_len({count})) {{
  args <- lapply(seq_len({arity}), take)
  put(do.call(exported, args))
  if ({slopes} > 0) put(rep_len(do.call(exported_gradient, args), {slopes}))
}}
"""
_IN_C = """\
double *at = given, *x[{arity} + 1], slopes[{slopes} + 1];
for (int k = 0; k < {count}; k++) {{
    for (int j = 0; j < {arity}; j++) x[j] = at + 1, at += 1 + (int)*at;
    {calls}
    for (int j = 0; j < {slopes}; j++) put(slopes[j]);
    {derivatives}
}}"""
# An argument that is a vector, and the statements for the value and for the gradient.
_CALLS = {
    C: ("x[{0}]", "put(exported({args}));", "exported_gradient({args}, slopes);"),
    STAN: (
        "Eigen::VectorXd(Eigen::Map<Eigen::VectorXd>(x[{0}], (int)x[{0}][-1]))",
        "try {{ put(exported({args})); }} catch (const std::domain_error&) {{ put(NAN); }}",
        "Eigen::Map<Eigen::VectorXd> found(slopes, {slopes});"
        "try {{ found = exported_gradient({args}); }}"
        "catch (const std::domain_error&) {{ found.setConstant(NAN); }}",
    ),
}
_STAN_GRADIENT = """\
Eigen::Matrix<stan::math::var, -1, 1> v[{arity}];
for (int j = 0; j < {arity}; j++) v[j] = Eigen::Map<Eigen::VectorXd>(x[j], (int)x[j][-1]);
try {{
    exported_model_namespace::exported({args}, nullptr).grad();
    for (int j : {{{places}}}) put(v[j](v[j].size() - 1).adj());
}} catch (const std::domain_error&) {{ for (int j : {{{places}}}) put(NAN); }}
stan::math::recover_memory();"""


def run(outline: Outline, language: Language, cases: Sequence[Case]) -> Floats:
    """A row for each case: the value, `f_gradient`, and the derivatives that the language takes.

    Of a derivative by data it has the last element.
    """
    printed = outline.printed(language, runners.ENTRY, [runners.ENTRY])
    source = layouts.assembled([(printed.text, [])], printed.roots, language, printed.support)
    names = observations.scalars(outline.arguments, outline.lengths)[: len(outline.arguments)]
    given = [
        x for case in cases for name in names for x in (np.size(case[name]), *np.ravel(case[name]))
    ]
    got = runners.drive(
        source, language, _driver(outline, language, len(cases)), np.array(given, float)
    )
    table = got.reshape(len(cases), -1)
    if language.flushes:
        tiny = [
            any(0 < abs(x) < 2.3e-308 for v in case.values() for x in np.ravel(v)) for case in cases
        ]
        table[tiny] = np.nan
    return table


def _driver(outline: Outline, language: Language, count: int) -> str:
    vectors, slopes = [x in outline.lengths for x in outline.arguments], len(outline.wrt)
    sizes = {"count": count, "arity": len(vectors), "slopes": slopes, "vectors": vectors}
    if language is R:
        return _IN_R.format(**sizes)
    place_of = observations.scalars(outline.arguments, outline.lengths).index
    first = tuple(place_of(by[0]) for by in outline.given if len(by) == 1)
    if language in (PYTHON, JAX):
        twice = tuple(dict.fromkeys(place_of(by[0]) for by in outline.given if len(by) == 2))
        width = 1 + slopes + len(outline.given)
        template = _JAX_CALLS if language is JAX else _PYTHON_CALLS
        calls = template.format(first=first, twice=twice, width=width, **sizes)
        return _IN_PYTHON.format(calls=calls, **sizes)
    vector, value, gradient = _CALLS[language]
    args = [(vector if is_vector else "*x[{0}]").format(k) for k, is_vector in enumerate(vectors)]
    if language is C:
        places = {n: outline.arguments.index(x) for x, n in outline.lengths.items()}
        args[:0] = [f"x[{place}][-1]" for place in places.values()]
    calls = (value + gradient * bool(slopes)).format(args=", ".join(args), slopes=slopes)
    derivatives = ""
    if first:
        for k in first:
            args[k] = f"v[{k}]" if vectors[k] else f"v[{k}](0)"
        listed = ", ".join(map(str, first))
        derivatives = _STAN_GRADIENT.format(args=", ".join(args), places=listed, **sizes)
    return _IN_C.format(calls=calls, derivatives=derivatives, **sizes)
