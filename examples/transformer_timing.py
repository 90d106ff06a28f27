"""Times transformer.cpp's block and the same one in PyTorch, in turns, and compares their outputs.

python transformer_timing.py PATH/TO/transformer [ROUNDS]
"""

import ctypes
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import torch
from torch.nn import functional

TOKENS, WIDTH, HEADS = 1024, 768, 12
WEIGHTS = [(WIDTH,), (3 * WIDTH, WIDTH), (WIDTH, WIDTH), (WIDTH,), (4 * WIDTH, WIDTH), (WIDTH, 4 * WIDTH)]
SHAPES = [*(shape for weight in WEIGHTS for shape in (weight, weight[:1])), (TOKENS, WIDTH), (TOKENS, WIDTH)]
MASK = torch.full((TOKENS, TOKENS), -math.inf).triu(1)


def block(x: torch.Tensor, parameters: list[torch.Tensor], fused_attention: bool) -> torch.Tensor:
    first_norm, projection, mixing, second_norm, widening, narrowing = zip(
        parameters[::2], parameters[1::2], strict=True
    )
    qkv = functional.linear(functional.layer_norm(x, (WIDTH,), *first_norm), *projection)
    q, k, v = qkv.view(TOKENS, 3, HEADS, -1).permute(1, 2, 0, 3)
    if fused_attention:
        heads = functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0]
    else:
        heads = torch.baddbmm(MASK, q, k.mT, alpha=(WIDTH // HEADS) ** -0.5).softmax(-1) @ v
    mixed = functional.linear(heads.transpose(0, 1).reshape(TOKENS, WIDTH), *mixing).add_(x)
    hidden = functional.linear(functional.layer_norm(mixed, (WIDTH,), *second_norm), *widening)
    return mixed.add_(functional.linear(functional.gelu(hidden, approximate="tanh"), *narrowing))


def main(program: str, rounds: str = "15") -> None:
    # Both allocate their results, and neither should spend its time on page faults.
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, -1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)
    environment = {**os.environ, "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 31)}
    with (
        tempfile.NamedTemporaryFile() as file,
        subprocess.Popen(
            [program, "time", file.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
        ) as ours,
    ):

        def time_ours() -> float:
            assert ours.stdin
            assert ours.stdout
            print(file=ours.stdin, flush=True)
            return float(ours.stdout.readline())

        time_ours()
        sizes = [math.prod(shape) for shape in SHAPES]
        numbers = torch.from_file(file.name, size=sum(sizes), dtype=torch.float32).clone()
        *parameters, x, output = (
            part.view(shape) for part, shape in zip(numbers.split(sizes), SHAPES, strict=True)
        )
        torch.testing.assert_close(output, block(x, parameters, True), rtol=1e-4, atol=1e-4)

        def time_theirs(fused_attention: bool) -> float:
            start = time.perf_counter()
            block(x, parameters, fused_attention)
            return time.perf_counter() - start

        timers: dict[str, Callable[[], float]] = {
            "Tensor": time_ours,
            "PyTorch": lambda: time_theirs(False),
            "PyTorch, fused attention": lambda: time_theirs(True),
        }
        times: dict[str, list[float]] = {name: [] for name in timers}
        for _ in range(int(rounds)):
            for name, timer in timers.items():
                # An idle thread pool spins for a while.
                time.sleep(0.25)
                times[name].append(timer())
    for name, seconds in times.items():
        ratio = statistics.median(theirs / own for theirs, own in zip(seconds, times["Tensor"], strict=True))
        print(f"{name:26} {1e3 * statistics.median(seconds):6.1f} ms, {ratio:.2f} times Tensor's")


if __name__ == "__main__":
    main(*sys.argv[1:])
