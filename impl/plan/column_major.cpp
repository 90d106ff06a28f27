#include "stridecheck/impl/plan/column_major.hpp"

namespace stridecheck::plan {
namespace {

constexpr Index largest_int = std::numeric_limits<int>::max();
/// A grid's limit along z, which is where GEMM kernels put the batch.
constexpr Index largest_batch = 65'535;
constexpr Index most_small_calls = 16;
/// Multiply-adds that take longer than launching them does.
constexpr double large_call = 1 << 27;

Axis take_longest(Axes& axes) {
  if (axes.empty()) return {};
  const auto* longest = std::ranges::max_element(axes, {}, &Axis::extent);
  const Axis axis = *longest;
  axes.erase(static_cast<int>(longest - axes.begin()));
  return axis;
}

}  // namespace

std::optional<GemmPlan> GemmPlan::of(const Product& product) {
  const double alpha = product.alpha.real();
  const bool vanishes = product.dtype == DType::f64 ? alpha == 0 : std::abs(alpha) <= 0x1p-150;
  if (!is_float(product.dtype) || product.k == 0 || vanishes ||
      std::max({product.m, product.n, product.k}) > largest_int) {
    return std::nullopt;
  }
  return GemmPlan(product);
}

GemmPlan::GemmPlan(const Product& product) : product_(product) {
  if (!column_major(0)) product_.transpose();
  Axes looped = product_.batch;
  const auto strided = static_cast<double>(take_longest(looped).extent);
  const double call_size =
      strided * static_cast<double>(product.m * product.n) * static_cast<double>(product.k);
  flattens_batch_ = volume(looped) > most_small_calls && call_size < large_call;
}

std::optional<GemmMatrix> GemmPlan::column_major(int operand) const {
  const Index size = bytes_of(product_.dtype);
  for (const bool transposed : {false, true}) {
    if (transposed && operand == 0) break;
    const Matrix stored = transposed ? matrix(operand).transposed() : matrix(operand);
    const Index height = transposed ? columns(operand) : rows(operand);
    const Index width = transposed ? rows(operand) : columns(operand);
    const Index leading = width == 1 ? height : stored.column_bytes / size;
    if ((stored.row_bytes == size || height == 1) && leading >= height && leading <= largest_int) {
      return GemmMatrix{stored.origin, static_cast<int>(leading), transposed};
    }
  }
  return std::nullopt;
}

bool GemmPlan::has_one_batch_stride(int operand) const {
  const auto breaks = [operand](const Axis& inner, const Axis& outer) {
    return outer.stride_bytes[operand] != inner.stride_bytes[operand] * inner.extent;
  };
  return std::ranges::adjacent_find(product_.batch, breaks) == product_.batch.end();
}

Index GemmPlan::packed_bytes(int operand) const {
  const bool ascends =
      std::ranges::all_of(product_.batch, [&](const Axis& axis) { return axis.stride_bytes[operand] >= 0; });
  if (column_major(operand) && ascends && (!flattens_batch_ || has_one_batch_stride(operand))) return 0;
  Index bytes = rows(operand) * columns(operand) * bytes_of(product_.dtype);
  for (const Axis& axis : product_.batch) {
    if (flattens_batch_ || axis.stride_bytes[operand] != 0) bytes *= axis.extent;
  }
  return bytes;
}

LoopNest GemmPlan::nest_between(const Matrix& to, const Matrix& from, int operand) const {
  const Index size = bytes_of(product_.dtype);
  return {2,
          {to.origin, from.origin},
          {size, size},
          {{rows(operand), {to.row_bytes, from.row_bytes}},
           {columns(operand), {to.column_bytes, from.column_bytes}}}};
}

LoopNest GemmPlan::pack(int operand, std::byte* buffer) {
  const Index size = bytes_of(product_.dtype);
  Matrix& given = *std::array{&product_.out, &product_.a, &product_.b}[operand];
  // Keeping its faster axis spares the copy a transpose.
  const bool by_rows = operand != 0 && std::abs(given.column_bytes) < std::abs(given.row_bytes);
  const Matrix packed =
      by_rows ? Matrix{buffer, columns(operand) * size, size} : Matrix{buffer, size, rows(operand) * size};
  LoopNest nest = nest_between(packed, given, operand);
  given = packed;
  Index stride = rows(operand) * columns(operand) * size;
  for (Axis& axis : product_.batch) {
    if (!flattens_batch_ && axis.stride_bytes[operand] == 0) continue;
    nest.axes.push_back({axis.extent, {stride, axis.stride_bytes[operand]}});
    axis.stride_bytes[operand] = stride;
    stride *= axis.extent;
  }
  return nest;
}

LoopNest GemmPlan::bias_nest() const {
  LoopNest nest = nest_between(product_.out, product_.bias, 0);
  for (const Axis& axis : product_.batch) nest.axes.push_back({axis.extent, {axis.stride_bytes[0], 0}});
  return nest;
}

void GemmPlan::for_each_call(FunctionRef<void(const GemmCall&)> visit) const {
  Axes looped = product_.batch;
  merge_neighbours(looped);
  const Axis strided = take_longest(looped);
  const double beta = product_.bias.origin != nullptr ? 1 : product_.beta.real();
  Odometer odometer(looped, 0);
  for (Index left = volume(looped); left > 0; --left, odometer.advance()) {
    for (Index first = 0; first < strided.extent; first += largest_batch) {
      const auto operand = [&](int k) {
        GemmMatrix part =
            column_major(k).value();  // NOLINT(bugprone-unchecked-optional-access): it was packed.
        part.origin += odometer.offsets()[k] + first * strided.stride_bytes[k];
        part.batch_stride = strided.stride_bytes[k] / bytes_of(product_.dtype);
        return part;
      };
      visit({product_.dtype, static_cast<int>(product_.m), static_cast<int>(product_.n),
             static_cast<int>(product_.k), static_cast<int>(std::min(largest_batch, strided.extent - first)),
             product_.alpha.real(), beta, operand(0), operand(1), operand(2)});
    }
  }
}

}  // namespace stridecheck::plan
