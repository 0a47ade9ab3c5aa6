"""A stand-in for CuPy on NumPy, which refuses to mix host and device arrays.

Only names that the installed CuPy has can be used, and only with CuPy's signatures.
"""

import inspect
import operator
from types import ModuleType, SimpleNamespace

import cupy as real_cupy
import numpy as np

from tests.standins import emulator, module

transfers = []
"""The size in elements of every array that was copied to the host."""


def unwrap(value):
    if isinstance(value, DeviceArray):
        return value._data
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was passed to a device operation")
    if type(value) in (list, tuple):
        return type(value)(map(unwrap, value))
    return value


def wrap(value):
    if isinstance(value, np.ndarray | np.generic):
        return DeviceArray(np.asarray(value))
    if isinstance(value, tuple | list):
        return tuple(map(wrap, value))
    return value


def on_device(function):
    def call(*arguments, **options):
        with np.errstate(all="ignore"):
            return wrap(function(*unwrap(arguments), **{k: unwrap(v) for k, v in options.items()}))

    return call


class DeviceArray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, data):
        if data.dtype.kind not in "biuf":
            raise TypeError(f"a device array cannot hold {data.dtype}")
        self._data = data

    def __array__(self, *arguments, **options):
        raise TypeError("a device array was converted to NumPy implicitly")

    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(real_cupy.ndarray, name):
            raise AttributeError(name)
        member = getattr(self._data, name)
        return on_device(member) if callable(member) else wrap(member)

    def __len__(self):
        return len(self._data)

    def __iter__(self):
        return map(wrap, self._data)

    def get(self):
        transfers.append(self._data.size)
        return self._data.copy()


def _operator(function, reflected=False):
    def method(*operands):
        if any(isinstance(operand, list) for operand in operands):
            raise TypeError("a list is not an operand")
        return on_device(function)(*(operands[::-1] if reflected else operands))

    return method


for _name in "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split():  # noqa: SIM905
    setattr(DeviceArray, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    setattr(DeviceArray, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), True))
    setattr(DeviceArray, f"__i{_name}__", _operator(getattr(operator, f"__i{_name}__")))
for _name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert", "getitem", "setitem"):
    setattr(DeviceArray, f"__{_name}__", _operator(getattr(operator, _name)))
for _type in (bool, int, float):
    setattr(DeviceArray, f"__{_type.__name__}__", lambda self, cast=_type: cast(self.get()))


def asarray(value, dtype=None, order=None):
    if isinstance(value, DeviceArray):
        return DeviceArray(np.asarray(value._data, dtype, order))
    return DeviceArray(np.array(value, dtype, order=order or "K"))


def asnumpy(value):
    return value.get() if isinstance(value, DeviceArray) else np.asarray(value)


def empty(shape, dtype=float, order="C"):
    """Return poisoned memory, so that an element which nothing wrote shows."""
    data = np.empty(shape, dtype, order)
    data.fill(np.nan if data.dtype.kind == "f" else np.iinfo(data.dtype).max // 3)
    return DeviceArray(data)


class RawKernel:
    def __init__(self, code, name, options=()):
        self._code, self._name = code, name

    def __call__(self, grid, block, arguments, shared_mem=0):
        emulator.launch(self._code, self._name, grid, block, unwrap(arguments), shared_mem)


def _borrow(real, backing, name):
    original, member = getattr(real, name), getattr(backing, name)
    if isinstance(member, ModuleType):
        return module(name, __getattr__=lambda inner: _borrow(original, member, inner))
    if not callable(member) or isinstance(member, type):
        return member

    def call(*arguments, **options):
        if inspect.isfunction(original):
            inspect.signature(original).bind(*arguments, **options)
        return on_device(member)(*arguments, **options)

    return call


def as_module():
    properties = {"name": b"emulated GPU", "multiProcessorCount": 1}
    runtime = SimpleNamespace(
        getDevice=lambda: 0,
        getDeviceProperties=lambda device: properties,
        getDeviceCount=lambda: 1,
        memGetInfo=lambda: (1 << 33, 1 << 33),
    )
    stream = SimpleNamespace(synchronize=lambda: None)
    return module(
        "cupy",
        __getattr__=lambda name: _borrow(real_cupy, np, name),
        ndarray=DeviceArray,
        asarray=asarray,
        asnumpy=asnumpy,
        empty=empty,
        RawKernel=RawKernel,
        is_available=lambda: True,
        cuda=SimpleNamespace(runtime=runtime, get_current_stream=lambda: stream),
    )
