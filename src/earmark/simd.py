"""Vectors for Numba, which has no such type. LLVM maps them onto any CPU.

A vector is 16 float32s, or 4 float64s if it is read from an array of those. Nothing here checks
bounds. A vector lies along the last axis, which is contiguous and a whole number of vectors long.
"""

# mypy: allow-untyped-calls

import hashlib
import math
import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from itertools import product
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, registry, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 16
DOUBLES = 4
ROWS = 8
"""`multiply` works on this many rows at once."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_OF_DOUBLES = ir.VectorType(ir.DoubleType(), DOUBLES)
_FUSE = ("contract",)  # Allows fused multiply-adds, and no reordering.
_TARGET = registry.cpu_target.target_context.codegen().magic_tuple()
registry.cpu_target.target_context.refresh()  # Otherwise each forked job does, at its first call.
# Kernels allocate nothing, so they need no reference counts on their array views.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inline(function: Callable[..., Any]) -> Any:
    """Compile into the kernels that call it."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


def kernel(function: Callable[..., None]) -> Any:
    """Compile on first call, and keep the result on disk."""
    # Numba would miss a change in another file, and lets unlike CPUs race for one cache entry.
    beside = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    sources = [path.read_bytes() for path in (Path(__file__), *beside)]
    function.__qualname__ += hashlib.sha256(repr((sources, _TARGET)).encode()).hexdigest()[:12]
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # In a read-only container, there is nowhere to keep it.
        compiled.enable_caching()
    return compiled


def aligned_zeros(*shape: int, dtype: Any = np.float32) -> NDArray[Any]:
    """An array that starts on a line of the cache, so that no vector in it lies across two."""
    room = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % 64)


class Vector(types.Type):
    pass


vector, doubles = Vector("Vector"), Vector("Doubles")
_FORMS = {vector: _VECTOR, doubles: _OF_DOUBLES}
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FORMS[kind]))

for _operator, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    type_callable(_operator)(lambda _: lambda a, b: a if a == b and a in _FORMS else None)
    lower_builtin(_operator, Vector, Vector)(
        lambda _, builder, __, pair, name=_name: getattr(builder, name)(*pair, flags=_FUSE)
    )


def _vector_of(array: Any) -> Vector:
    return doubles if array.dtype == types.float64 else vector


class _Array:
    """Emits the instructions that read and write an array."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.form = builder, _FORMS[_vector_of(kind)]
        self.shape = cgutils.unpack_tuple(builder, array.shape)
        self.pointer = partial(cgutils.get_item_pointer, context, builder, kind, array)

    def load(self, *index: Any) -> Any:
        return self.builder.load(self._address(index), align=4)

    def store(self, value: Any, *index: Any) -> None:
        self.builder.store(value, self._address(index), align=4)

    def _address(self, index: Any) -> Any:
        return self.builder.bitcast(self.pointer(index), self.form.as_pointer())


def _operation(result: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *arguments)`, which writes LLVM instructions, into a Numba function.

    With no `result`, it returns a vector of the array that is its first argument.
    """

    def wrap(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = cgutils.unpack_tuple(builder, packed[0])
            arguments = [
                _Array(context, builder, kind, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args[0], values, strict=True)
            ]
            return emit(builder, *arguments) or context.get_dummy_value()

        def typed(_: Any, *kinds: Any) -> Any:
            return (result or _vector_of(kinds[0]))(types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(typed)

    return wrap


def _integer(value: int) -> Any:
    return cgutils.intp_t(value)


def _broadcast(builder: Any, scalar: Any, form: Any = _VECTOR) -> Any:
    first = builder.insert_element(form(None), scalar, _integer(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), form.count)(None))


@_operation(vector)
def zero(builder: Any) -> Any:
    return _VECTOR(None)


@_operation()
def splat(builder: Any, array: _Array, *index: Any) -> Any:
    """One element of the array, in every lane."""
    return _broadcast(builder, builder.load(array.pointer(index)), array.form)


@_operation()
def load(builder: Any, array: _Array, *index: Any) -> Any:
    return array.load(*index)


@_operation(types.none)
def store(builder: Any, value: Any, array: _Array, *index: Any) -> None:
    array.store(value, *index)


@_operation(types.none)
def add_to(builder: Any, value: Any, array: _Array, *index: Any) -> None:
    array.store(builder.fadd(array.load(*index), value, flags=_FUSE), *index)


@_operation(vector)
def if_above(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_operation(types.none)
def prefetch(builder: Any, array: _Array, start: Any, count: Any) -> None:
    """Start moving some vectors of the flattened array into the cache. Any position is safe."""
    address = builder.bitcast(array.pointer([_integer(0)] * len(array.shape)), _VECTOR.as_pointer())
    options = [cgutils.int32_t(value) for value in (0, 2, 1)]  # To read, second level, data.
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    with cgutils.for_range(builder, builder.add(start, count), start) as loop:
        line = builder.bitcast(builder.gep(address, [loop.index]), cgutils.voidptr_t)
        builder.call(hint, [line, *options])


def sandwich(matrix: Any) -> Any:
    """An operation (source, target) that sets target = matrix @ source @ matrix.T per channel.

    Both are [flattened square, channels]. The matrix is compiled in, so its zeros cost nothing.
    """

    def times(builder: Any, column: Any) -> list[Any]:
        def dot(row: Any) -> Any:
            # A term with factor 1 goes first, where it needs no instruction.
            pairs = sorted(zip(row, column, strict=True), key=lambda pair: pair[0] != 1)
            terms = [builder.fmul(_VECTOR(float(f)), x, flags=_FUSE) for f, x in pairs if f]
            return reduce(partial(builder.fadd, flags=_FUSE), terms)

        return [dot(row) for row in matrix]

    def emit(builder: Any, source: _Array, target: _Array) -> None:
        new, old = matrix.shape
        lanes = cgutils.for_range_slice(builder, _integer(0), source.shape[1], _integer(LANES))
        with lanes as (lane, _):
            rows = [
                times(builder, [source.load(_integer(i * old + j), lane) for j in range(old)])
                for i in range(old)
            ]
            for j, column in enumerate(zip(*rows, strict=True)):
                for i, value in enumerate(times(builder, column)):
                    target.store(value, _integer(i * new + j), lane)

    return _operation(types.none)(emit)


def _block(height: int, width: int) -> Any:
    """An operation that computes `height` rows by `width` vectors of a product in registers."""

    def emit(
        builder: Any, a: _Array, b: _Array, out: _Array, top: Any, left: Any, add: Any
    ) -> None:
        rows = [builder.add(top, _integer(i)) for i in range(height)]
        lanes = [builder.add(left, _integer(j * LANES)) for j in range(width)]
        cells = list(product(range(height), range(width)))
        sums = {cell: cgutils.alloca_once_value(builder, _VECTOR(None)) for cell in cells}
        with cgutils.for_range(builder, b.shape[0]) as loop:
            xs = [_broadcast(builder, builder.load(a.pointer([row, loop.index]))) for row in rows]
            ys = [b.load(loop.index, lane) for lane in lanes]
            for (i, j), total in sums.items():
                term = builder.fmul(xs[i], ys[j], flags=_FUSE)
                builder.store(builder.fadd(builder.load(total), term, flags=_FUSE), total)
        with builder.if_then(add):
            for (i, j), total in sums.items():
                builder.store(builder.fadd(builder.load(total), out.load(rows[i], lanes[j])), total)
        for (i, j), total in sums.items():
            out.store(builder.load(total), rows[i], lanes[j])

    return _operation(types.none)(emit)


# The sums must fit in registers: AVX-512 has room for 32 vectors, AVX2 and Arm for 8.
_HEIGHT, _WIDTH = (ROWS, 2) if "+avx512f" in _TARGET[2] else (ROWS // 2, 1)
_wide, _narrow = _block(_HEIGHT, _WIDTH), _block(_HEIGHT, 1)


@inline
def multiply(a: Any, b: Any, out: Any, rows: int, add: bool) -> None:
    """Set `out` to a @ b, or add that to it, in the first `rows` rows rounded up to ROWS."""
    whole = out.shape[1] - out.shape[1] % (_WIDTH * LANES)
    for top in range(0, rows, _HEIGHT):
        for left in range(0, whole, _WIDTH * LANES):
            _wide(a, b, out, top, left, add)
        if whole < out.shape[1]:
            _narrow(a, b, out, top, whole, add)
