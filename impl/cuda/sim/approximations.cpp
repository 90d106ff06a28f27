// CUDA's fast functions, by the formulas that nvcc expands them to. The hardware's own steps are taken to be
// right to an ULP or to a fixed point, which keeps each function within its documented error.
#include <cuda_runtime.h>

#include <numbers>

namespace stridecheck::sim {
namespace {

/// The nearest float or one of its neighbours. The argument decides, so that a case replays.
float within_an_ulp(double exact, float argument) {
  const auto nearest = static_cast<float>(exact);
  if (nearest == exact || !std::isnormal(nearest)) return nearest;
  const std::uint32_t choice = (std::bit_cast<std::uint32_t>(argument) * 0x9E3779B1U >> 16) % 3;
  const float other = std::nextafter(nearest, choice == 0 ? 0.0F : 2 * nearest);
  return choice == 2 || !std::isnormal(other) ? nearest : other;
}

/// An absolute error of up to 2^-23.
float to_fixed_point(double exact) { return static_cast<float>(std::nearbyint(exact * 0x1p22) * 0x1p-22); }

float fast_exp2(float x) { return within_an_ulp(std::exp2(double{x}), x); }

/// The argument is first turned into revolutions, in f32.
double radians_of(float x) { return double{x * (std::numbers::inv_pi_v<float> / 2)} * 2 * std::numbers::pi; }

}  // namespace

float fast_exp(float x) { return fast_exp2(x * std::numbers::log2e_v<float>); }

float fast_log2(float x) {
  const double exact = std::log2(double{x});
  return std::abs(exact) <= 1 ? to_fixed_point(exact) : within_an_ulp(exact, x);
}

float fast_log(float x) { return fast_log2(x) * std::numbers::ln2_v<float>; }
float fast_pow(float x, float y) { return fast_exp2(y * fast_log2(x)); }
float fast_sin(float x) { return to_fixed_point(std::sin(radians_of(x))); }
float fast_cos(float x) { return to_fixed_point(std::cos(radians_of(x))); }
float fast_rsqrt(float x) { return within_an_ulp(1 / std::sqrt(double{x}), x); }

float fast_divide(float a, float b) {
  if (std::abs(b) > 0x1p126F) return a * std::copysign(0.0F, b);
  const float scale = std::abs(b) < 0x1p-126F ? 0x1p24F : 1;
  return a * scale * (1 / (b * scale));
}

}  // namespace stridecheck::sim
