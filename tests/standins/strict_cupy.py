"""A stand-in for CuPy on NumPy, which refuses what would fail, or crawl, on a real GPU.

Only names that the installed CuPy has can be used, and only with CuPy's signatures.
"""

import inspect
import operator
import threading
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace

import cupy as real_cupy
import numpy as np

from tests.standins import emulator, module
from tests.standins.ledger import ledger

MOST_BINS = 2_097_151
"""CuPy before 14.2 overflows in a `bincount` of more."""
_REDUCTIONS = ("sum", "any", "all", "min", "max", "mean")
_LONG_AXIS, _FEW_RESULTS = 1 << 16, 1 << 10

machine = SimpleNamespace(current_gpu=0, free_bytes=1 << 36, allocator=None)
_local = threading.local()


class MemoryPool:
    def __init__(self, allocator=None):
        self.allocator = allocator

    def malloc(self, size):
        raise NotImplementedError("only its identity matters")

    def free_all_blocks(self):
        pass


def get_allocator():
    return getattr(_local, "allocator", None) or machine.allocator


def set_allocator(allocator=None):
    if getattr(_local, "allocator", None):
        raise ValueError("Can't change the global allocator inside `using_allocator`")
    machine.allocator = allocator


@contextmanager
def using_allocator(allocator=None):
    before, _local.allocator = getattr(_local, "allocator", None), allocator
    try:
        yield
    finally:
        _local.allocator = before


@contextmanager
def using_gpu(number):
    before, machine.current_gpu = machine.current_gpu, number
    try:
        yield
    finally:
        machine.current_gpu = before


def unwrap(value):
    if isinstance(value, DeviceArray):
        if value._gpu != machine.current_gpu:
            raise RuntimeError("an array on another GPU was passed to a device operation")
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


def on_device(function, name=""):
    def call(*arguments, **options):
        ledger.operations += 1
        arguments = unwrap(arguments)
        with np.errstate(all="ignore"):
            result = function(*arguments, **{k: unwrap(v) for k, v in options.items()})
        _refuse_pitfalls(name, arguments, result)
        return wrap(result)

    return call


def _refuse_pitfalls(name, arguments, result):
    if name == "bincount" and len(result) > MOST_BINS:
        raise OverflowError("too many bins")
    if name == "cumsum" and result.dtype.kind == "f":
        raise RuntimeError("a scan of floats differs from run to run")
    is_narrow = name in _REDUCTIONS and 1 < np.size(result) < _FEW_RESULTS
    if is_narrow and arguments[0].size > _LONG_AXIS * result.size:
        raise RuntimeError("a long axis was reduced by a few blocks of threads")


class DeviceArray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, data):
        if data.dtype.kind not in "biuf":
            raise TypeError(f"a device array cannot hold {data.dtype}")
        self._data, self._gpu = data, machine.current_gpu
        pool = getattr(get_allocator(), "__self__", None)
        ledger.allocate(data, isinstance(pool, MemoryPool))

    def __array__(self, *arguments, **options):
        raise TypeError("a device array was converted to NumPy implicitly")

    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(real_cupy.ndarray, name):
            raise AttributeError(name)
        member = getattr(self._data, name)
        if not callable(member):
            return wrap(member)
        return lambda *a, **k: on_device(getattr(np.ndarray, name), name)(self, *a, **k)

    @property
    def device(self):
        return using_gpu(self._gpu)

    def __len__(self):
        return len(self._data)

    def __iter__(self):
        return map(wrap, self._data)

    def get(self):
        ledger.downloads.append(self._data.nbytes)
        return self._data.copy()

    def set(self, arr):
        assert type(arr) is np.ndarray and (arr.dtype, arr.shape) == (self.dtype, self.shape)
        assert self.flags.c_contiguous or self.flags.f_contiguous
        ledger.operations, ledger.uploads = ledger.operations + 1, ledger.uploads + 1
        self._data[...] = arr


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
        copy = True if value._gpu != machine.current_gpu else None
        return DeviceArray(np.asarray(value._data, dtype, order, copy=copy))
    data = np.array(value, dtype, order=order or "K")
    ledger.operations, ledger.uploads = ledger.operations + 1, ledger.uploads + 1
    # CuPy stages the copy in pinned memory, which it then keeps.
    ledger.largest_pinned = max(ledger.largest_pinned, data.nbytes)
    return DeviceArray(data)


def asnumpy(value):
    return value.get() if isinstance(value, DeviceArray) else np.asarray(value)


def empty(shape, dtype=float, order="C"):
    """Return poisoned memory, so that an element which nothing wrote shows."""
    data = np.empty(shape, dtype, order)
    poison = {"f": np.nan, "b": True}.get(data.dtype.kind) or np.iinfo(data.dtype).max // 3
    data.fill(poison)
    return DeviceArray(data)


class RawKernel:
    def __init__(self, code, name, options=()):
        self._code, self._name = code, name

    def __call__(self, grid, block, arguments, shared_mem=0):
        ledger.operations += 1
        emulator.launch(self._code, self._name, grid, block, unwrap(arguments), shared_mem)


def _borrow(real, backing, name):
    original, member = getattr(real, name), getattr(backing, name)
    if isinstance(member, ModuleType):
        return module(name, __getattr__=lambda inner: _borrow(original, member, inner))
    if not callable(member) or isinstance(member, type):
        return member
    signature = inspect.signature(original) if inspect.isfunction(original) else None

    def call(*arguments, **options):
        if signature:
            signature.bind(*arguments, **options)
        return on_device(member, name)(*arguments, **options)

    return call


def as_module():
    machine.allocator = MemoryPool().malloc
    properties = {"name": b"emulated GPU", "multiProcessorCount": 1}
    runtime = SimpleNamespace(
        getDevice=lambda: machine.current_gpu,
        getDeviceProperties=lambda device: properties,
        getDeviceCount=lambda: 1,
        memGetInfo=lambda: (machine.free_bytes, 1 << 36),
        driverGetVersion=lambda: 13000,
        runtimeGetVersion=lambda: 13000,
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
        cuda=SimpleNamespace(
            runtime=runtime,
            get_current_stream=lambda: stream,
            MemoryPool=MemoryPool,
            get_allocator=get_allocator,
            set_allocator=set_allocator,
            using_allocator=using_allocator,
        ),
    )
