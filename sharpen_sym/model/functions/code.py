"""How a function is computed in float64, in each language."""

from typing import NamedTuple

# Marks a kernel of `runtime.portable`, which is printed in full where a language lacks it.
OWN = "own:"


class Code(NamedTuple):
    """Each entry is a function's name, or a template in which `#1` is the first argument.

    None means that the language lacks the function.
    """

    kernel: str | None  # in `runtime.kernels`; without one, NumPy runs the Python entry
    python: str | None
    c: str | None
    r: str | None
    cost: float = 20  # of the kernel, in additions
    jax: str | None = None
    stan: str | None = None


def standard(name: str, numpy: str = "", cost: float = 50, **others: str) -> Code:
    """A function that every language has."""
    numpy = f"np.{numpy or name}"
    return Code(name, numpy, name, name, cost, f"j{numpy}", name)._replace(**others)  # type: ignore[arg-type]


def portable(name: str, cost: float, **native: str) -> Code:
    """A function that is our own, but for the languages that have a sound one."""
    own = OWN + name
    return Code(name, own, own, own, cost, own, own)._replace(**native)  # type: ignore[arg-type]


def library(python: str, r: str | None = None) -> Code:
    """A function that has no kernel, and that C, JAX and Stan lack."""
    return Code(None, python, None, r, 1000)
