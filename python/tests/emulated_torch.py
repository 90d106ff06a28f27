"""Stands in for torch.cuda, with the emulator as the driver. An op is queued on the current stream and runs
there later, which is the only time that device memory can be touched."""

import contextlib
import ctypes
from dataclasses import dataclass

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_map_only

driver = ctypes.CDLL("libcuda.so.1")
aten = torch.ops.aten
HostFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@dataclass
class Stream:
    cuda_stream: int
    device: int


streams = []
queued = []
loaded = set()


def check(status):
    if status != 0:
        raise RuntimeError(f"CUDA error {status}")


def context_device():
    number = ctypes.c_int()
    check(driver.cuCtxGetDevice(ctypes.byref(number)))
    return number.value


def launch(name, work):
    """As with a GPU's lazy loading, the first launch of each kernel waits for all streams."""
    if name not in loaded:
        loaded.add(name)
        check(driver.cuCtxSynchronize())

    def run(_):
        with _disable_current_modes():
            work()

    queued.append(HostFunction(run))
    check(driver.cuLaunchHostFunc(ctypes.c_void_p(streams[-1].cuda_stream), queued[-1], None))


def spoil_context():
    memory = ctypes.c_void_p()
    check(driver.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4)))
    launch("overrun", lambda: ctypes.memset(memory, 0, 8))
    check(driver.cuMemFree_v2(memory))


class Queueing(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if op.is_view or op.overloadpacket in (aten.set_, aten.empty, aten._unsafe_view):
            return op(*args, **kwargs)
        if op._schema.is_mutable:
            launch(op, lambda: op(*args, **kwargs))
            return kwargs.get("out", args[0])
        result = op(*tree_map_only(torch.Tensor, torch.ones_like, args), **kwargs)
        launch(op, lambda: result.copy_(op(*args, **kwargs)))
        return result


@contextlib.contextmanager
def on_stream(stream):
    with contextlib.nullcontext() if streams else Queueing():
        streams.append(stream)
        try:
            yield
        finally:
            streams.pop()


vars(torch.cuda).update(
    is_available=lambda: True,
    device_count=lambda: 2,
    current_device=lambda: 0,
    get_device_name=lambda number: f"GPU {number} of the emulator",
    ExternalStream=Stream,
    default_stream=lambda number=0: Stream(0, number),
    current_stream=lambda device=0: streams[-1] if streams else Stream(0, device),
    stream=on_stream,
    synchronize=lambda: check(driver.cuCtxSynchronize()),
    device=lambda name: contextlib.nullcontext(),
)
torch.device = lambda name, real=torch.device: real("cpu")
