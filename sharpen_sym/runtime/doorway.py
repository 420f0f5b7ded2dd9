"""LLVM code that makes a function of C a built-in function of Python.

ctypes would take a microsecond for each array. `machine_code.Native` explains the kinds.
"""

import ctypes
import sys
from typing import Any

from llvmlite import ir

_CHAR, _INT, _DOUBLE = ir.IntType(8), ir.IntType(32), ir.DoubleType()
_SIZE, _POINTER = ir.IntType(8 * ctypes.sizeof(ctypes.c_ssize_t)), _CHAR.as_pointer()
_WORD, _HEAD = ctypes.sizeof(ctypes.c_void_p), object.__basicsize__
# Where each field lies, and its type. NumPy's are in ndarraytypes.h, and are part of its ABI.
_FIELDS = {
    "type": (_HEAD - _WORD, _POINTER),
    "data": (_HEAD, _POINTER),
    "nd": (_HEAD + _WORD, _INT),
    "dimensions": (_HEAD + 2 * _WORD, _SIZE.as_pointer()),
    "descr": (_HEAD + 5 * _WORD, _POINTER),
    "flags": (_HEAD + 6 * _WORD, _INT),
    "byteorder": (_HEAD + _WORD + 2, _CHAR),
    "type_num": (_HEAD + _WORD + 4, _INT),
}
_NPY_DOUBLE, _PACKED, _WRITEABLE = 12, 0x101, 0x400
_LARGEST_INT = min(2**53, sys.maxsize // 2)
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")


def doorway(name: str, inner: str, kinds: str) -> str:
    """A module that defines `name`, for METH_FASTCALL. Its `self` must be `numpy.ndarray`."""
    return str(_Doorway(name).calling(inner, kinds))


class _Doorway:
    def __init__(self, name: str) -> None:
        kind = ir.FunctionType(_POINTER, [_POINTER, _POINTER.as_pointer(), _SIZE])
        self._function = ir.Function(ir.Module(), kind, name)
        self._ndarray, self._args, self._count = self._function.args
        self._code = ir.IRBuilder(self._function.append_basic_block())
        self._refusal = self._function.append_basic_block()
        self._size: Any = None

    def calling(self, inner: str, kinds: str) -> Any:
        code = self._code
        self._require(self._count, "==", _SIZE(len(kinds)))
        values = []
        for k, kind in enumerate(kinds):
            given = code.load(code.gep(self._args, [_SIZE(k)]))
            scalar = {"f": self._float, "i": self._integer}.get(kind)
            values.append(scalar(given) if scalar else self._array(given, kind))
        values = values if self._size is None else [self._size, *values]
        thread = self._call("PyEval_SaveThread", _POINTER) if kinds.strip("fi") else None
        result = self._call(inner, _DOUBLE, *values)
        if thread is not None:
            self._call("PyEval_RestoreThread", ir.VoidType(), thread)
        code.ret(self._call("PyFloat_FromDouble", _POINTER, result))

        code.position_at_end(self._refusal)
        self._call("PyErr_Clear", ir.VoidType())
        self._call("Py_IncRef", ir.VoidType(), none := self._global("_Py_NoneStruct"))
        code.ret(none)
        return code.module

    def _float(self, given: Any) -> Any:
        code, own = self._code, self._field(given, "type")
        is_other = code.icmp_unsigned("!=", own, self._global("PyLong_Type"))
        with code.if_then(code.not_(is_other)):  # A float may not hold a large one.
            shifted = code.add(self._integer(given), _SIZE(_LARGEST_INT))
            self._require(shifted, "<=", _SIZE(2 * _LARGEST_INT))
        with code.if_then(is_other):
            is_float = self._call("PyType_IsSubtype", _INT, own, self._global("PyFloat_Type"))
            self._require(is_float, "!=", _INT(0))
        return self._converted("PyFloat_AsDouble", _DOUBLE, given)

    def _integer(self, given: Any) -> Any:
        return self._converted("PyLong_AsSsize_t", _SIZE, given)

    def _converted(self, function: str, result: Any, given: Any) -> Any:
        value = self._call(function, result, given)
        self._require(self._call("PyErr_Occurred", _POINTER), "==", _POINTER(None))
        return value

    def _array(self, given: Any, kind: str) -> Any:
        self._require(self._field(given, "type"), "==", self._ndarray)
        self._require(self._field(self._field(given, "descr"), "type_num"), "==", _INT(_NPY_DOUBLE))
        self._require(self._field(self._field(given, "descr"), "byteorder"), "!=", _CHAR(_SWAPPED))
        flags = _INT(_PACKED if kind == "v" else _PACKED | _WRITEABLE)
        self._require(self._code.and_(self._field(given, "flags"), flags), "==", flags)
        if kind != "t":
            self._require(self._field(given, "nd"), "==", _INT(1))
            size = self._code.load(self._field(given, "dimensions"))
            self._size = size if self._size is None else self._size
            self._require(size, "==", self._size)
        return self._code.bitcast(self._field(given, "data"), _DOUBLE.as_pointer())

    def _require(self, left: Any, relation: str, right: Any) -> None:
        code, onward = self._code, self._function.append_basic_block()
        code.cbranch(code.icmp_unsigned(relation, left, right), onward, self._refusal)
        code.position_at_end(onward)

    def _field(self, owner: Any, name: str) -> Any:
        code, (offset, kind) = self._code, _FIELDS[name]
        return code.load(code.bitcast(code.gep(owner, [_SIZE(offset)]), kind.as_pointer()))

    def _global(self, name: str) -> Any:
        module = self._code.module
        return module.globals.get(name) or ir.GlobalVariable(module, _CHAR, name)

    def _call(self, name: str, result: Any, *args: Any) -> Any:
        module, kind = self._code.module, ir.FunctionType(result, [arg.type for arg in args])
        return self._code.call(module.globals.get(name) or ir.Function(module, kind, name), args)
