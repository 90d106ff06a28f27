"""A GPU's memory and a stream, through PyTorch, so that checking a GPU function needs no CUDA toolkit."""

import ctypes
from collections.abc import Callable
from typing import Any

from stridecheck import _abi
from stridecheck._errors import exception_text
from stridecheck._frameworks import Layout, Torch, raw_view

STALL_CYCLES = 2_000_000
"""About a millisecond, in which Python wraps the tensors and queues a call."""
KEPT_BYTES = 1 << 30
"""A larger block goes back to the driver, since other workers may need it."""


def _reporting(work: Callable[..., None]) -> Callable[..., int]:
    """As a function of ScDeviceApi, which has a context first and a message last."""

    def function(_context: int, *arguments: Any) -> int:
        try:
            work(*arguments[:-1])
        except Exception as error:
            arguments[-1].contents.write(exception_text(error))
            return _abi.Status.FAILED
        return _abi.Status.OK

    return function


class TorchDevice:
    def __init__(self, framework: Torch, name: str) -> None:
        self._framework = framework
        self._torch = torch = framework.torch
        if not torch.cuda.is_available():
            raise ValueError(
                f"there is no usable GPU for {framework.version}; Triton's interpreter runs with device 'cpu'"
            )
        self._device = torch.device(name)
        # It does not wait for the default stream, nor that for it, so a kernel on the wrong one shows.
        self._stream = torch.cuda.Stream(self._device)
        self._blocks: dict[int, Any] = {}
        self._flush: Any = None
        self._events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
        self.name = torch.cuda.get_device_name(self._device)
        self.api = _abi.DeviceApi()
        _abi.set_functions(
            self.api,
            allocate=self._allocate,
            release=self._release,
            upload=self._queued(
                lambda to, source, size, _: self._bytes(to, size).copy_(self._host_bytes(source, size))
            ),
            download=self._queued(
                lambda to, source, size, _: self._host_bytes(to, size).copy_(self._bytes(source, size))
            ),
            copy=self._queued(
                lambda to, source, size, _: self._bytes(to, size).copy_(self._bytes(source, size))
            ),
            synchronize=_reporting(lambda _: self._stream.synchronize()),
            stall=self._queued(lambda _: torch.cuda._sleep(STALL_CYCLES)),
            start_timer=self._queued(self._start_timer),
            stop_timer=self._queued(self._stop_timer),
        )

    def on_stream(self) -> Any:
        return self._torch.cuda.stream(self._stream)

    def wrap(self, layout: Layout) -> Any:
        start = self._block_at(layout.address)
        return self._framework.view(self._blocks[start], start, layout)

    def _queued(self, work: Callable[..., Any]) -> Callable[..., int]:
        def on_stream(*arguments: Any) -> None:
            with self.on_stream():
                work(*arguments)

        return _reporting(on_stream)

    def _block_at(self, address: int) -> int:
        return max(start for start in self._blocks if start <= address)

    def _bytes(self, address: int, size: int) -> Any:
        start = self._block_at(address)
        return self._blocks[start][address - start : address - start + size]

    def _host_bytes(self, address: int, size: int) -> Any:
        return self._torch.from_numpy(raw_view(Layout(address or 0, "i8", (size,), (1,))))

    def _allocate(self, _context: int, size: int) -> int | None:
        try:
            with self.on_stream():
                block = self._torch.empty(max(size, 1), dtype=self._torch.int8, device=self._device)
        except RuntimeError:
            return None
        self._blocks[block.data_ptr()] = block
        return int(block.data_ptr())

    def _release(self, _context: int, address: int) -> None:
        if self._blocks.pop(address).numel() > KEPT_BYTES:
            self._torch.cuda.empty_cache()

    def _start_timer(self, _stream: int) -> None:
        if self._flush is None:
            size = 2 * self._torch.cuda.get_device_properties(self._device).L2_cache_size
            self._flush = self._torch.empty(size, dtype=self._torch.int8, device=self._device)
        self._flush.zero_()
        self._torch.cuda._sleep(STALL_CYCLES)
        self._events[0].record()

    def _stop_timer(self, _stream: int, seconds: "ctypes._Pointer[ctypes.c_double]") -> None:
        self._events[1].record()
        self._events[1].synchronize()
        seconds[0] = self._events[0].elapsed_time(self._events[1]) / 1e3
