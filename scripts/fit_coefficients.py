"""Prints the polynomial coefficients in impl/cpu/simd/coefficients.hpp, with their errors.

Each polynomial interpolates its function at Chebyshev nodes, which is within a small factor of
the best fit. Needs mpmath.
"""

import itertools
from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 60

Function = Callable[[mp.mpf], mp.mpf]


def exp_remainder(r: mp.mpf) -> mp.mpf:
    """exp(r) = 1 + r + r^2 * this."""
    return (mp.expm1(r) - r) / r**2 if abs(r) > 1e-20 else mp.mpf(1) / 2


def exp2_slope(r: mp.mpf) -> mp.mpf:
    """2^r = 1 + r * this."""
    return mp.expm1(r * mp.ln2) / r if abs(r) > 1e-20 else +mp.ln2


def mills_ratio(x: mp.mpf) -> mp.mpf:
    """Phi(-x) = exp(-x^2 / 2) * this."""
    return mp.erfc(x / mp.sqrt(2)) / 2 * mp.exp(x * x / 2)


def normal_tail(t: mp.mpf) -> mp.mpf:
    """Phi(-x) = exp(-x^2 / 2) * s * this, where s = 4 / (4 + x) and t = 2s - 1."""
    s = (t + 1) / 2
    return mills_ratio(4 / s - 4) / s


def normal_middle(square: mp.mpf) -> mp.mpf:
    """Phi(x) = 1/2 + x * this, of x^2."""
    x = mp.sqrt(square) + mp.mpf(10) ** -30
    return mp.erf(x / mp.sqrt(2)) / 2 / x


def show(name: str, c_type: str, function: Function, span: tuple[float, float], terms: int) -> None:
    coefficients = mp.chebyfit(function, span, terms)
    error = max(abs(mp.polyval(coefficients, x) / function(x) - 1) for x in mp.linspace(*span, 1000))
    suffix, digits = ("F", 9) if c_type == "float" else ("", 17)
    listed = ", ".join(f"{float(c):.{digits}g}{suffix}" for c in coefficients)
    print(f"// Relative error {float(error):.1e}.")
    print(f"template <>\ninline constexpr std::array<{c_type}, {terms}> {name}<{c_type}>{{{listed}}};")


def show_pieces(name: str, function: Function, terms: int) -> None:
    """Sixteen polynomials in x - start, four for each doubling of 1 + x. Each is exact at its start."""
    starts = [mp.mpf(2 ** (k // 4) * (4 + k % 4)) / 4 - 1 for k in range(17)]
    pieces, error = [], mp.mpf(0)
    for start, end in itertools.pairwise(starts):

        def slope(t: mp.mpf, start: mp.mpf = start) -> mp.mpf:
            return (function(start + t) - function(start)) / t

        piece = [*mp.chebyfit(slope, (0, end - start), terms - 1), function(start)]
        points = mp.linspace(0, end - start, 100)
        error = max(error, *(abs(mp.polyval(piece, t) / function(start + t) - 1) for t in points))
        pieces.append([*piece, start])
    rows = ", ".join(
        "{" + ", ".join(f"{float(c):#.9g}F" for c in row) + "}" for row in zip(*pieces, strict=True)
    )
    print(f"// Relative error {float(error):.1e}. A column is one piece, and ends with its start.")
    print(f"inline constexpr std::array<std::array<float, 16>, {terms + 1}> {name}{{{{{rows}}}}};")


def main() -> None:
    half_ln2 = 0.347
    show("exp_remainder", "float", exp_remainder, (-half_ln2, half_ln2), 5)
    show("exp_remainder", "double", exp_remainder, (-half_ln2, half_ln2), 11)
    show("normal_middle", "float", normal_middle, (0, 0.25), 4)
    show("normal_middle", "double", normal_middle, (0, 0.25), 8)
    # Out to x = 16 and x = 40, where the tail is below the smallest subnormal.
    show("normal_tail", "float", normal_tail, (8 / 20 - 1, 1), 10)
    show("normal_tail", "double", normal_tail, (8 / 44 - 1, 1), 23)
    show("exp2_slope", "float", exp2_slope, (-0.5, 0.5), 6)
    show_pieces("mills_ratio", mills_ratio, 6)


if __name__ == "__main__":
    main()
