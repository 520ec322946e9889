"""Records that Python and compiled code share by address. Only this module knows of pointers.

A ``Struct`` is a block of 64-bit words that holds numbers, and the address and shape of arrays.
Compiled code sees its arrays as numpy arrays without reference counts, which would cost more than
most change statistics. The Python object keeps the arrays alive.
"""

import hashlib
import operator
import typing
from typing import Annotated, Any, ClassVar, NamedTuple, TypeAlias, dataclass_transform

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from netformula.compilation import holds_compiled_code

holds_compiled_code(__name__)

Ints: TypeAlias = Annotated[np.ndarray, types.int32[::1]]
Longs: TypeAlias = Annotated[np.ndarray, types.int64[::1]]
Floats: TypeAlias = Annotated[np.ndarray, types.float64[::1]]
IntMatrix: TypeAlias = Annotated[np.ndarray, types.int32[:, ::1]]
Matrix: TypeAlias = Annotated[np.ndarray, types.float64[:, ::1]]

_WORD = ir.IntType(64)


class _Field(NamedTuple):
    slot: int
    type: Any


class _StructType(types.Type):
    def __init__(self, name: str, fields: dict[str, _Field]) -> None:
        self.fields = fields
        super().__init__(f"{name}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:8]}")


class _ForwardArray(types.Array):
    """An array that is only indexed by an element, counted from the start."""

    def __init__(self, array: types.Array) -> None:
        super().__init__(array.dtype, array.ndim, "C", name=f"forward_{array.name}")


register_model(_ForwardArray)(models.ArrayModel)


def numba_type(annotation: Any) -> Any:
    """The compiled type of a field or an argument."""
    if annotation in (int, bool):
        return types.int64
    if annotation is float:
        return types.float64
    if typing.get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    if typing.get_origin(annotation) is list:
        return types.Array(numba_type(typing.get_args(annotation)[0]), 1, "C")
    if isinstance(annotation, type) and issubclass(annotation, Struct):
        return annotation._numba_type_
    raise TypeError(
        "Compiled code takes int, bool, float, Ints, Longs, Floats, IntMatrix, Matrix, a Struct or "
        f"a list of Structs, not {annotation!r}."
    )


class _Accessor:
    """Reads and writes one field from Python."""

    def __init__(self, name: str, field: _Field) -> None:
        self.name, (self.slot, self.type) = name, field
        holds_numbers = isinstance(getattr(self.type, "dtype", None), types.Number)
        self.dtype = np.dtype(self.type.dtype.name) if holds_numbers else None

    def __get__(self, struct: "Struct", owner: type) -> Any:
        if self.type is types.int64:
            return int(struct._words[self.slot])
        if self.type is types.float64:
            return float(struct._words.view(np.float64)[self.slot])
        return struct._held[self.name][0]

    def __set__(self, struct: "Struct", value: Any) -> None:
        if self.type is types.int64:
            struct._words[self.slot] = value
        elif self.type is types.float64:
            struct._words.view(np.float64)[self.slot] = value
        elif isinstance(self.type, _StructType):
            struct._held[self.name] = (value,)
            struct._words[self.slot] = value.address
        else:
            if self.dtype is None:
                array = np.array([item.address for item in value], dtype=np.int64)
            else:
                array = value = np.ascontiguousarray(value, dtype=self.dtype)
            if array.ndim != self.type.ndim:
                raise TypeError(f"{self.name} takes an array of {self.type.ndim} dimensions.")
            struct._held[self.name] = (value, array)
            words = (array.ctypes.data, *array.shape)
            struct._words[self.slot : self.slot + len(words)] = words


@dataclass_transform(kw_only_default=True)
class Struct:
    """A record whose annotated fields compiled code reads and writes as attributes.

    Compiled code can assign to numbers and to the elements of arrays, but cannot replace an array.
    With ``forward=True`` it indexes single elements only, and never by a negative number, which
    saves a fifth of a sampler's step.
    """

    _numba_type_: ClassVar[Any]
    _n_words: ClassVar[int]

    def __init_subclass__(cls, forward: bool = False) -> None:
        fields: dict[str, _Field] = {}
        cls._n_words = 0
        for name, annotation in typing.get_type_hints(cls, include_extras=True).items():
            if not name.startswith("_"):
                kind = numba_type(annotation)
                if forward and isinstance(kind, types.Array):
                    kind = _ForwardArray(kind)
                fields[name] = _Field(cls._n_words, kind)
                cls._n_words += 1 + getattr(fields[name].type, "ndim", 0)
                setattr(cls, name, _Accessor(name, fields[name]))
        cls._numba_type_ = _StructType(cls.__name__, fields)

    def __init__(self, **values: Any) -> None:
        if values.keys() != self._numba_type_.fields.keys():
            raise TypeError(f"{type(self).__name__} takes {', '.join(self._numba_type_.fields)}.")
        self._words = np.zeros(self._n_words, dtype=np.int64)
        self._held: dict[str, tuple[Any, ...]] = {}
        self.address: int = self._words.ctypes.data
        for name, value in values.items():
            setattr(self, name, value)

    def keep(self, referent: "Struct") -> None:
        """Keep alive a struct that this one holds by its bare address."""
        self._held[str(referent.address)] = (referent,)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy of the words would point into the original's arrays.
        return _rebuild, (type(self), {f: getattr(self, f) for f in self._numba_type_.fields})


def _rebuild(kind: type[Struct], values: dict[str, Any]) -> Struct:
    return kind(**values)


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct_type: _StructType) -> None:
        super().__init__(manager, struct_type, _WORD.as_pointer())


@infer_getattr
class _FieldTyping(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct_type: _StructType, name: str) -> Any:
        return struct_type.fields[name].type if name in struct_type.fields else None


@unbox(_StructType)
def _unbox(struct_type: _StructType, struct: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(struct, "address")
    pointer = c.builder.inttoptr(c.pyapi.long_as_longlong(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(pointer)


def _word(builder: Any, struct: Any, slot: int, llvm_type: Any = _WORD) -> Any:
    return builder.bitcast(builder.gep(struct, [_WORD(slot)]), llvm_type.as_pointer())


def _bare_array(context: Any, builder: Any, array_type: Any, data: Any, shape: list[Any]) -> Any:
    array = context.make_array(array_type)(context, builder)
    itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(array_type.dtype)))
    strides = [builder.mul(extent, itemsize) for extent in shape[1:]] + [itemsize]
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, struct_type: Any, struct: Any, name: str) -> Any:
    slot, field_type = struct_type.fields[name]
    if not isinstance(field_type, types.Array):
        return builder.load(_word(builder, struct, slot, context.get_value_type(field_type)))
    pointer_type = context.get_data_type(field_type.dtype).as_pointer()
    data = builder.load(_word(builder, struct, slot, pointer_type))
    shape = [builder.load(_word(builder, struct, slot + 1 + k)) for k in range(field_type.ndim)]
    for load in data, *shape:
        load.set_metadata("invariant.load", builder.module.add_metadata([]))
    # Code that reads structs loops over a handful of items, which vectors and unrolling slow down.
    builder.function.attributes.add("optsize")
    return _bare_array(context, builder, field_type, data, shape)


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    slot, field_type = signature.args[0].fields[name]
    if not isinstance(field_type, types.Number):
        raise TypeError(f"Compiled code cannot replace {name}; assign to its elements.")
    value = context.cast(builder, arguments[1], signature.args[1], field_type)
    builder.store(value, _word(builder, arguments[0], slot, value.type))


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (array_type, index_type, *_), (array, index, *_) = signature.args, arguments
    single = isinstance(index_type, types.Integer)
    values = [index] if single else cgutils.unpack_tuple(builder, index)
    indices = [
        context.cast(builder, value, kind, types.int64)
        for value, kind in zip(values, [index_type] if single else index_type, strict=True)
    ]
    struct = context.make_array(array_type)(context, builder, array)
    checked = context.enable_boundscheck
    return cgutils.get_item_pointer(
        context, builder, array_type, struct, indices, boundscheck=checked
    )


@lower_builtin(operator.getitem, _ForwardArray, types.Integer)
@lower_builtin(operator.getitem, _ForwardArray, types.BaseTuple)
def _get_element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_element(context, builder, signature, arguments))


@lower_builtin(operator.setitem, _ForwardArray, types.Integer, types.Any)
@lower_builtin(operator.setitem, _ForwardArray, types.BaseTuple, types.Any)
def _set_element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = context.cast(builder, arguments[2], signature.args[2], signature.args[0].dtype)
    builder.store(value, _element(context, builder, signature, arguments))
    return context.get_dummy_value()


@intrinsic
def window(typing_context: Any, array: Any, start: Any, size: Any) -> Any:
    """``array[start : start + size]`` without the cost of clipping a slice."""
    result = types.Array(array.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return _bare_array(
            context, builder, result, builder.gep(data, [arguments[1]]), [arguments[2]]
        )

    return result(array, types.int64, types.int64), generate


@intrinsic
def invoke(typing_context: Any, address: Any, arguments: Any) -> Any:
    """Call the compiled callback at an address with a tuple of arguments."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unpacked = cgutils.unpack_tuple(builder, values[1])
        function_type = ir.FunctionType(cgutils.voidptr_t, [value.type for value in unpacked])
        builder.call(builder.inttoptr(values[0], function_type.as_pointer()), unpacked)
        return context.get_dummy_value()

    return types.void(types.int64, arguments), generate


@intrinsic
def count_bits(typing_context: Any, word: Any) -> Any:
    """The number of ones in a 64-bit word."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def high_product(typing_context: Any, first: Any, second: Any) -> Any:
    """The upper 64 bits of the product of two words, taken as unsigned."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        return builder.trunc(builder.lshr(product, wide(64)), _WORD)

    return types.int64(types.int64, types.int64), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start bringing an element into the processor's cache. An index out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        flag, byte_pointer = ir.IntType(32), cgutils.voidptr_t
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], function_type)
        element = builder.bitcast(builder.gep(data, [values[1]]), byte_pointer)
        builder.call(function, [element, flag(0), flag(3), flag(1)])  # to read, and keep, data
        return context.get_dummy_value()

    return types.void(array, types.int64), generate
