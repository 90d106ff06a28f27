// Sequences and random numbers are computed by ops where they are wanted, so nothing is transferred.
#include <cmath>

#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/tensor/devices.hpp"
#include "stridecheck/impl/tensor/ops.hpp"

namespace stridecheck::tensor {
namespace {

View checked_dense_view(void* data, DType dtype, const Dims& shape) {
  if (const char* fault = shape_fault(shape)) refuse("shape {} {}", stridecheck::to_string(shape), fault);
  return dense_view(data, dtype, shape);
}

std::int64_t scrambled(std::uint64_t value) {
  for (int round = 0; round < 3; ++round) {
    value = (value ^ value >> 29) * 0xD6E8FEB86659FD93 + 0x9E3779B97F4A7C15;
  }
  return static_cast<std::int64_t>(value);
}

/// In [0, 1), as f64. This is Widynski's counter-based "Squares": square, add, and swap the halves.
Tensor fractions(Index count, std::uint64_t seed, Device device) {
  const std::int64_t key = scrambled(seed) | 1;
  const Tensor counter = arange(count, DType::i64, device).add_(scrambled(~seed)).mul_(key);
  const Tensor next_counter = counter + key;
  const Tensor state = counter.clone();
  const Tensor sum = empty_like(state);
  const auto halves = [&](const Tensor& words) {
    return borrow(words.data(), DType::i32, {count, 2}, device);
  };
  for (int round = 0; round < 5; ++round) {
    if (round > 0) halves(state).copy_(halves(sum).flip(1));
    sum.copy_(round % 2 == 0 ? counter : next_counter).add_mul_(state, state);
  }
  return sum.div_(Index{1} << 12).to(DType::f64).mul_(0x1p-52 * (1 - 0x1p-52)).add_(0.5);
}

/// The nearest value of a float dtype that is at least `bound`, or else below it.
double representable(DType dtype, double bound, bool below) {
  std::uint64_t bits = 0;
  const Tensor value = borrow(&bits, dtype, {}).fill_(bound);
  const double nearest = value.get();
  if (below ? nearest < bound : nearest >= bound) return nearest;
  if (nearest == 0) value.fill_(below ? -0.0 : 0.0);
  bits += std::signbit(value.get()) == below ? 1 : -1;
  return value.get();
}

}  // namespace

Tensor empty(const Dims& shape, DType dtype, Device device) {
  View view = checked_dense_view(nullptr, dtype, shape);
  if (view.count() > max_size / view.element_bytes()) throw std::bad_alloc();
  std::shared_ptr<void> memory = allocate(device, view.count() * view.element_bytes());
  view.data = memory.get();
  return {view, device, std::move(memory)};
}

Tensor full(const Dims& shape, Number value, DType dtype, Device device) {
  return empty(shape, dtype, device).fill_(value);
}

Tensor borrow(void* data, DType dtype, const Dims& shape, Device device) {
  return {checked_dense_view(data, dtype, shape), device, nullptr};
}

Tensor identity(Index side, DType dtype, Device device) {
  Tensor matrix = zeros({side, side}, dtype, device);
  matrix.view({side * side}).slice(0, 0, {}, side + 1).fill_(1);
  return matrix;
}

Tensor arange(Index count, DType dtype, Device device) {
  if (!is_float(dtype) && count > 0 && count - 1 > highest_integer(dtype)) {
    refuse("arange: {} does not fit {}", count - 1, name_of(dtype));
  }
  const Tensor numbers = empty({count}, DType::i64, device);
  numbers.slice(0, 0, 1).fill_(0);
  for (Index done = 1; done < count; done *= 2) {
    const Index more = std::min(done, count - done);
    add_out(numbers.slice(0, done, done + more), numbers.slice(0, 0, more), done);
  }
  return numbers.to(dtype);
}

const Tensor& Tensor::uniform_(Number low, Number high, std::uint64_t seed) const {
  const auto refuse_range = [&](std::string_view why) {
    refuse("uniform: the range from {} to {} {} {}", low.value.real(), high.value.real(), why,
           name_of(dtype()));
  };
  if (is_float(dtype())) {
    const double first = representable(dtype(), low.value.real(), false);
    const double last = representable(dtype(), high.value.real(), true);
    if (!(first <= last) || !std::isfinite(high.value.real() - low.value.real())) {
      refuse_range("is empty or not finite in");
    }
    return copy_(fractions(size(), seed, device_).mul_(last - first).add_(first).view(shape()));
  }
  const std::int64_t first = low.value.integer();
  const std::int64_t past = high.value.integer();
  if (!low.value.is_integer() || !high.value.is_integer() || first >= past ||
      first < lowest_integer(dtype()) || past - 1 > highest_integer(dtype())) {
    refuse_range("must be whole numbers, not empty, and inside");
  }
  const auto width =
      static_cast<double>(static_cast<std::uint64_t>(past) - static_cast<std::uint64_t>(first));
  if (width > 0x1p52) refuse_range("holds more than 2^52 values of");
  return copy_(fractions(size(), seed, device_).mul_(width).to(DType::i64).add_(first).view(shape()));
}

}  // namespace stridecheck::tensor
