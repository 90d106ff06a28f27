"""Kernels behind the C interface of a backend."""

import contextlib
from typing import Any

from stridecheck import _abi, _native, _tables
from stridecheck._errors import AlteredOperandError, InterpreterLacksError, WrongResultError, exception_text
from stridecheck._frameworks import Torch, framework_named
from stridecheck._invocation import Invocation
from stridecheck._kernels import Kernels
from stridecheck._op import Op
from stridecheck._triton.autotuning import watch_autotuner
from stridecheck._triton.interpreter import interpret_correctly


class Bridge:
    def __init__(self, kernels: Kernels, sets_threads: bool) -> None:
        self._kernels = kernels
        self._framework = framework_named(kernels.framework)
        self._sets_threads = sets_threads
        self._threads = 0
        if kernels.framework == "torch" and kernels.device == "cpu":
            interpret_correctly()
        self._repeated: Invocation | None = None
        for op in {kernel.op for kernel in kernels.by_op.values() if isinstance(kernel.op, Op)}:
            op.define(kernels.framework)
        dtypes = _tables.dtypes()
        table = [
            _abi.Kernel(
                (op if isinstance(kernel.op, Op) else _tables.BUILT_IN + op).encode(),
                dtypes[first].to_dlpack(),
                dtypes[second].to_dlpack(),
                kernel.conditions().encode(),
            )
            for (op, (first, second)), kernel in kernels.by_op.items()
        ]

        description = kernels.description or f"functions on {self._framework.version}"
        self.backend = _abi.Backend(_abi.ABI_VERSION, kernels.flags, device=_abi.Device(_abi.HOST, 0))
        if kernels.device != "cpu" and isinstance(self._framework, Torch):
            number, name = self._framework.gpu_named(kernels.device)
            self.backend.device = _abi.Device(_abi.CUDA, number)
            description += f", on {name}"
        self.backend.description = description.encode(errors="replace")
        self.backend.run = _abi.Run(self._run)
        # One more, so that an empty table is not null.
        self.backend.kernels = (_abi.Kernel * (len(table) + 1))(*table)
        self.backend.kernel_count = len(table)

    def _prepare(self, call: _abi.Call) -> Invocation:
        if self._sets_threads and call.threads != self._threads:
            self._threads = call.threads
            self._framework.use_threads(call.threads)
        key = call.op.decode(), (_tables.dtype_name(call.dtype), _tables.dtype_name(call.second))
        if key not in self._kernels.by_op:
            raise NotImplementedError("it lacks this op or dtype")
        return Invocation(self._kernels.by_op[key], call, self._framework)

    def _place_of(self, call: _abi.Call) -> Any:
        device = call.outputs[0].tensor.device
        if device.type == _abi.HOST or not isinstance(self._framework, Torch):
            return contextlib.nullcontext()
        return self._framework.on_stream(device.number, call.stream)

    def _call(self, call: _abi.Call) -> None:
        if call.repeated:
            if self._repeated is None:
                self._repeated = self._prepare(call)
                with self._framework.compiling_always():
                    self._repeated.run_once(is_timed=True)
            else:
                self._repeated.repeat()
            return
        invocation = self._prepare(call)
        # The call that is judged after a benchmark gets the very objects that the timed ones did.
        if self._repeated is not None and self._repeated.key == invocation.key:
            invocation = self._repeated
        self._repeated = None
        watch_autotuner()
        with self._framework.compiling_always():
            invocation.run_once(is_timed=False)
        # The function has only now imported Triton, and may have tuned unseen.
        if watch_autotuner():
            _native.library().sc_note_tuning()

    def _run(self, _context: int, call: Any, why: Any) -> int:
        try:
            with self._place_of(call.contents):
                self._call(call.contents)
        except (NotImplementedError, InterpreterLacksError) as error:
            why.contents.write(str(error).partition("\n")[0] or "it raised NotImplementedError")
            return _abi.Status.UNSUPPORTED
        except AlteredOperandError as error:
            why.contents.write(str(error))
            return _abi.Status.ALTERED
        except WrongResultError as error:
            why.contents.write(str(error))
            return _abi.Status.WRONG
        except BaseException as error:
            why.contents.write(exception_text(error))
            return _abi.Status.FAILED
        return _abi.Status.OK
