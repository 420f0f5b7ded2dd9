"""What the compiler and the loader of object code agree on."""

from typing import Any, NamedTuple

from llvmlite import binding

ENTRY = "sharpen_sym_entry"  # the one name that object code defines

binding.initialize_native_target()
binding.initialize_native_asmprinter()


class Apart(NamedTuple):
    """A function of floats that compiled code calls by its name."""

    symbol: str
    arity: int


def target_machine(cpu: str = "", features: str = "") -> Any:
    target = binding.Target.from_triple(binding.get_process_triple())
    # LLVM's loader needs these, as it does for Numba.
    reloc = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(cpu, features, opt=3, reloc=reloc, jit=True)


def host() -> tuple[str, str]:
    """This CPU's name and features."""
    try:
        return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot ask every system
        return binding.get_host_cpu_name(), ""
