"""SIMD vectors for kernels. This is the only module that knows LLVM.

A `Vector` is one row of `LANES` numbers, or a block of `ROWS` such rows. Arithmetic, comparison
and bit operators work lane by lane; a scalar or a single row is repeated to fit the other operand.
Integers wrap on overflow. Arrays must be C-contiguous and are addressed by flat, unchecked offset.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

Vector = Any
"""A SIMD value inside a kernel."""

LANES = 16 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 8
ROWS = 8
BLOCK = ROWS * LANES
IN_ORDER = tuple(range(ROWS))
"""What `spread` takes for consecutive values."""
SAME = (0,) * ROWS
"""What `spread` takes for one value in every row."""

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

_Rows = list[Any]
_INDEX, _LONG = ir.IntType(32), ir.IntType(64)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, rows: int) -> None:
        self.dtype, self.rows = dtype, rows
        super().__init__(f"{dtype}x{LANES}x{rows}")


def _row_type(dtype: Any) -> Any:
    floats = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}
    return ir.VectorType(floats.get(dtype) or ir.IntType(getattr(dtype, "bitwidth", 1)), LANES)


@register_model(_VectorType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, ir.ArrayType(_row_type(vector.dtype), vector.rows))


def _pack(builder: Any, rows: _Rows) -> Any:
    return cgutils.pack_array(builder, rows)


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, LANES)(None))


def _shuffle(builder: Any, row: Any, lanes: Iterable[int]) -> Any:
    return builder.shuffle_vector(row, row, ir.VectorType(_INDEX, LANES)(list(lanes)))


def _rows(builder: Any, value: Any) -> _Rows:
    return list(cgutils.unpack_tuple(builder, value))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    suffix = f"v{arguments[0].type.count}{arguments[0].type.element.intrinsic_name}"
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments)


def _is_float(row: Any) -> bool:
    return not isinstance(row.type.element, ir.IntType)


# Lane-by-lane operations


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any, y: Any) -> Any:
        if _is_float(x):
            return getattr(builder, f"f{name}")(x, y, flags=("contract",))
        return getattr(builder, name)(x, y)

    return emit


_add, _subtract, _multiply = _arithmetic("add"), _arithmetic("sub"), _arithmetic("mul")


def _less(builder: Any, x: Any, y: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(x) else builder.icmp_signed)("<", x, y)


def _minimum(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(_less(builder, x, y), x, y)


def _maximum(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(_less(builder, y, x), x, y)


def _absolute(builder: Any, x: Any) -> Any:
    if _is_float(x):
        return _call(builder, "fabs", x.type, x)
    return _maximum(builder, x, builder.neg(x))


def _lanewise(emit: Callable[..., Any], *operands: Any, mask: bool = False) -> Any:
    """Type and generate an operation. Scalars take the type of the last vector among them."""
    vectors = [operand for operand in operands if isinstance(operand, _VectorType)]
    dtype, count = vectors[-1].dtype, max(vector.rows for vector in vectors)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        columns = []
        for kind, value in zip(signature.args, values, strict=True):
            if isinstance(kind, _VectorType):
                columns.append(_rows(builder, value) * (count // kind.rows))
            elif kind == types.none:
                columns.append([None] * count)
            else:
                columns.append(
                    [_repeat(builder, context.cast(builder, value, kind, dtype))] * count
                )
        return _pack(builder, [emit(builder, *row) for row in zip(*columns, strict=True)])

    return _VectorType(types.boolean if mask else dtype, count)(*operands), generate


def _define(function: Any, emit: Callable[..., Any], *, mask: bool = False) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, operands: Any, _: Any) -> Any:
            if any(isinstance(operand, _VectorType) for operand in operands):
                return _lanewise(emit, *map(types.unliteral, operands), mask=mask)[0]
            return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(emit, *signature.args, mask=mask)[1](context, builder, signature, values)

    vector, number = _VectorType, types.Number
    for kinds in [(vector,), (vector, vector), (vector, number), (number, vector)]:
        lower_builtin(function, *kinds)(lower)


_define(operator.add, _add)
_define(operator.sub, _subtract)
_define(operator.mul, _multiply)
_define(operator.truediv, _arithmetic("div"))
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.lt, _less, mask=True)
_define(operator.gt, lambda builder, x, y: _less(builder, y, x), mask=True)
_define(abs, _absolute)


@intrinsic
def minimum(_: Any, x: Any, y: Any) -> Any:
    """The smaller of two values in each lane."""
    return _lanewise(_minimum, x, y)


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    """The larger of two values in each lane."""
    return _lanewise(_maximum, x, y)


@intrinsic
def where(_: Any, mask: Any, x: Any, y: Any) -> Any:
    """`x` in the lanes where `mask` holds, `y` in the others."""
    return _lanewise(ir.IRBuilder.select, mask, x, y)


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    """The square root of each lane."""
    return _lanewise(lambda builder, row: _call(builder, "sqrt", row.type, row), x)


@intrinsic
def add_squares(_: Any, x: Any, centre: Any, reach: Any, scale: Any, total: Any) -> Any:
    """`total + (max(|x - centre| - reach, 0) * scale) ** 2`; `reach` and `scale` may be None.

    The operators could say the same, but they would finish each step for all rows first, which
    needs more registers than AVX2 has.
    """

    def emit(builder: Any, x: Any, centre: Any, reach: Any, scale: Any, total: Any) -> Any:
        gap = _subtract(builder, x, centre)
        if reach is not None:
            gap = _subtract(builder, _absolute(builder, gap), reach)
            gap = _maximum(builder, gap, gap.type(None))
        if gap.type != total.type:
            gap = (builder.fptrunc if _is_float(gap) else builder.sitofp)(gap, total.type)
        if scale is not None:
            gap = _multiply(builder, gap, scale)
        return _add(builder, total, _multiply(builder, gap, gap))

    return _lanewise(emit, x, centre, reach, scale, total)


@intrinsic
def add_two_squares(_: Any, x: Any, centre: Any, reach: Any, scale: Any, total: Any) -> Any:
    """`add_squares` for both 16-bit halves of each int32. A scale counts in 65,536ths."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))

    # Spelled so that LLVM finds its 16-bit instructions, such as pmulhw and pmaddwd.
    def emit(builder: Any, *rows: Any) -> Any:
        x, centre, reach, scale = (row and builder.bitcast(row, narrow) for row in rows[:-1])
        gap = builder.sub(x, centre)
        if reach is not None:
            gap = _call(builder, "usub.sat", narrow, _absolute(builder, gap), reach)
        if scale is not None:
            product = builder.mul(builder.sext(gap, wide), builder.sext(scale, wide))
            gap = builder.trunc(builder.lshr(product, wide(16)), narrow)
        squares = builder.mul(*[builder.sext(gap, wide)] * 2)
        halves = [_shuffle(builder, squares, range(first, 2 * LANES, 2)) for first in (0, 1)]
        return builder.add(rows[-1], builder.add(*halves))

    return _lanewise(emit, x, centre, reach, scale, total)


# Conversions


def _conversion(emit: Callable[..., Any], x: Any, target: Any) -> Any:
    dtype = target.dtype

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        rows = _rows(builder, values[0])
        return _pack(builder, [emit(builder, row, _row_type(dtype)) for row in rows])

    return _VectorType(dtype, x.rows)(x, target), generate


@intrinsic
def convert(_: Any, x: Any, like: Any) -> Any:
    """The same numbers in the type of `like`: a NumPy scalar type, or an array."""
    floats = isinstance(x.dtype, types.Float), isinstance(like.dtype, types.Float)
    wider = like.dtype.bitwidth > x.dtype.bitwidth
    emit = {
        (False, False): ir.IRBuilder.sext if wider else ir.IRBuilder.trunc,
        (False, True): ir.IRBuilder.sitofp,
        (True, False): ir.IRBuilder.fptosi,
        (True, True): ir.IRBuilder.fpext if wider else ir.IRBuilder.fptrunc,
    }[floats]
    if x.dtype == like.dtype:
        emit = ir.IRBuilder.bitcast
    return _conversion(emit, x, like)


@intrinsic
def reinterpret(_: Any, x: Any, like: Any) -> Any:
    """The same bits in another type of the same width."""
    return _conversion(ir.IRBuilder.bitcast, x, like)


# Memory


def _address(context: Any, builder: Any, signature: Any, values: Any, step: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.gep(data, [values[1]]), [step])


def _row_address(context: Any, builder: Any, signature: Any, values: Any, row: int) -> Any:
    address = _address(context, builder, signature, values, _LONG(row * LANES))
    return builder.bitcast(address, _row_type(signature.args[0].dtype).as_pointer())


def _loader(array: Any, count: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = [_row_address(context, builder, signature, values, row) for row in range(count)]
        return _pack(builder, [builder.load(address, align=1) for address in addresses])

    return _VectorType(array.dtype, count)(array, types.intp), generate


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """One row: `LANES` consecutive values."""
    return _loader(array, 1)


@intrinsic
def load_block(_: Any, array: Any, offset: Any) -> Any:
    """`ROWS` consecutive rows."""
    return _loader(array, ROWS)


def _nothing(*arguments: Any) -> Any:
    return types.none(types.none, *arguments), lambda context, *_: context.get_dummy_value()


@intrinsic
def load_tile(_: Any, array: Any, offset: Any) -> Any:
    """`ROWS` consecutive values, repeated to fill a row. None gives None."""
    if array == types.none:
        return _nothing(offset)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tile = ir.VectorType(_row_type(array.dtype).element, ROWS).as_pointer()
        address = builder.bitcast(_address(context, builder, signature, values, _LONG(0)), tile)
        row = _shuffle(builder, builder.load(address, align=1), IN_ORDER * (LANES // ROWS))
        return _pack(builder, [row])

    return _VectorType(array.dtype, 1)(array, types.intp), generate


@intrinsic
def places(_: Any, array: Any, offset: Any, width: Any) -> Any:
    """A tuple of `i // ROWS * width + i % ROWS`, for `ROWS` consecutive indices i of an array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def place(row: int) -> Any:
            address = _address(context, builder, signature, values, _LONG(row))
            i = builder.zext(builder.load(address), _LONG)
            start = builder.mul(builder.udiv(i, _LONG(ROWS)), values[2])
            return builder.add(start, builder.urem(i, _LONG(ROWS)))

        return _pack(builder, [place(row) for row in range(ROWS)])

    return types.UniTuple(types.int64, ROWS)(array, types.intp, types.intp), generate


@intrinsic
def spread(_: Any, array: Any, offset: Any, rows: Any) -> Any:
    """A block whose row r holds the value at `offset + rows[r]` in every lane. None gives None."""
    if array == types.none:
        return _nothing(offset, rows)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        steps = _rows(builder, values[2])
        addresses = [_address(context, builder, signature, values, step) for step in steps]
        return _pack(builder, [_repeat(builder, builder.load(each)) for each in addresses])

    return _VectorType(array.dtype, ROWS)(array, types.intp, rows), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, x: Any) -> Any:
    """Write a row or a block to consecutive places."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for number, row in enumerate(_rows(builder, values[2])):
            builder.store(row, _row_address(context, builder, signature, values, number), align=1)

    return types.void(array, types.intp, x), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Send for the cache line of a value. An offset outside the array does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, _LONG(0))
        arguments = builder.bitcast(address, cgutils.voidptr_t), _INDEX(0), _INDEX(3), _INDEX(1)
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments
        )

    return types.void(array, types.intp), generate


def _filler(value: Any, count: int) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _pack(builder, [_repeat(builder, values[0])] * count)

    return _VectorType(value, count)(value), generate


@intrinsic
def full(_: Any, value: Any) -> Any:
    """A row with one value in every lane."""
    return _filler(value, 1)


@intrinsic
def full_block(_: Any, value: Any) -> Any:
    """A block with one value everywhere."""
    return _filler(value, ROWS)


# Across rows and lanes


def _across(result: Any, emit: Callable[..., Any], *operands: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return emit(builder, *(_rows(builder, value) for value in values))

    return result(*operands), generate


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    """Whether a comparison holds anywhere."""

    def emit(builder: Any, rows: _Rows) -> Any:
        bits = builder.bitcast(reduce(builder.or_, rows), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _across(types.boolean, emit, mask)


@intrinsic
def row_bits(_: Any, mask: Any) -> Any:
    """An integer whose bit r says whether a comparison holds anywhere in row r."""

    def emit(builder: Any, rows: _Rows) -> Any:
        lanes = [builder.bitcast(row, ir.IntType(LANES)) for row in rows]
        flags = [
            builder.zext(builder.icmp_unsigned("!=", each, each.type(0)), _LONG) for each in lanes
        ]
        return reduce(builder.or_, (builder.shl(flag, _LONG(r)) for r, flag in enumerate(flags)))

    return _across(types.int64, emit, mask)


@intrinsic
def tile_bits(_: Any, mask: Any) -> Any:
    """An integer whose bit r says whether a comparison holds in lane r of any tile of a row."""

    def emit(builder: Any, rows: _Rows) -> Any:
        bits = builder.zext(builder.bitcast(rows[0], ir.IntType(LANES)), _LONG)
        tiles = (builder.lshr(bits, _LONG(first)) for first in range(0, LANES, ROWS))
        return builder.and_(reduce(builder.or_, tiles), _LONG(2**ROWS - 1))

    return _across(types.int64, emit, mask)


@intrinsic
def fan(_: Any, row: Any) -> Any:
    """A block in whose row r each tile repeats its own lane r. With `load_tile`, all pairs meet."""

    def emit(builder: Any, rows: _Rows) -> Any:
        lanes = ([lane - lane % ROWS + r for lane in range(LANES)] for r in range(ROWS))
        return _pack(builder, [_shuffle(builder, rows[0], each) for each in lanes])

    return _across(_VectorType(row.dtype, ROWS), emit, row)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(
        values[0], cgutils.true_bit
    )


@intrinsic
def least_row(_: Any, block: Any) -> Any:
    """Each lane's smallest value over the rows."""

    def emit(builder: Any, rows: _Rows) -> Any:
        while len(rows) > 1:
            rows = [_minimum(builder, *pair) for pair in zip(rows[::2], rows[1::2], strict=True)]
        return _pack(builder, rows)

    return _across(_VectorType(block.dtype, 1), emit, block)


@intrinsic
def least_lane(_: Any, row: Any) -> Any:
    """The smallest value in a row of integers."""

    def emit(builder: Any, rows: _Rows) -> Any:
        return _call(builder, "vector.reduce.smin", rows[0].type.element, rows[0])

    return _across(row.dtype, emit, row)


def _merging(places: range) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even network, which merges the two sorted halves of `places`."""
    if len(places) == 2:
        yield places[0], places[1]
    else:
        yield from _merging(places[::2])
        yield from _merging(places[1::2])
        yield from zip(places[1:-1:2], places[2::2], strict=True)


def _sorting(places: range) -> Iterator[tuple[int, int]]:
    if len(places) > 1:
        yield from _sorting(places[: len(places) // 2])
        yield from _sorting(places[len(places) // 2 :])
        yield from _merging(places)


def _exchange(builder: Any, rows: _Rows, network: Iterator[tuple[int, int]]) -> _Rows:
    for i, j in network:
        rows[i], rows[j] = _minimum(builder, rows[i], rows[j]), _maximum(builder, rows[i], rows[j])
    return rows


@intrinsic
def sort_rows(_: Any, block: Any) -> Any:
    """Sort each lane of a block down its rows, without a branch."""

    def emit(builder: Any, rows: _Rows) -> Any:
        return _pack(builder, _exchange(builder, rows, _sorting(range(ROWS))))

    return _across(block, emit, block)


@intrinsic
def merge_rows(_: Any, x: Any, y: Any) -> Any:
    """Merge two sorted blocks, lane by lane, into the lower and the upper half."""

    def emit(builder: Any, first: _Rows, second: _Rows) -> Any:
        rows = _exchange(builder, first + second, _merging(range(2 * ROWS)))
        return _pack(builder, [_pack(builder, rows[:ROWS]), _pack(builder, rows[ROWS:])])

    return _across(types.UniTuple(x, 2), emit, x, y)


@intrinsic
def lower_rows(_: Any, x: Any, y: Any) -> Any:
    """The lower half of `merge_rows` alone, by a shorter, bitonic network."""

    def emit(builder: Any, first: _Rows, second: _Rows) -> Any:
        rows = [_minimum(builder, *pair) for pair in zip(first, reversed(second), strict=True)]
        steps = [ROWS >> level for level in range(1, ROWS.bit_length())]
        network = ((i, i + step) for step in steps for i in range(ROWS) if not i & step)
        return _pack(builder, _exchange(builder, rows, network))

    return _across(x, emit, x, y)
