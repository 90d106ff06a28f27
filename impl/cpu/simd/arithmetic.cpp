// Turns each functor into a span kernel for each dtype that its op takes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/impl/cpu/simd/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/cpu/simd/dispatch.hpp"
#include "stridecheck/impl/cpu/simd/functors-inl.hpp"
#include "stridecheck/impl/cpu/simd/runs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {
namespace {

enum class Form : std::uint8_t { unary, binary, with_scalar, fused };

constexpr bool has_two_inputs(Form form) { return form == Form::binary || form == Form::fused; }

template <DType Type>
using SpanVectors = std::conditional_t<is_float(Type), AnyOrder<Type>, VectorsOf<Type>>;

template <class Function>
constexpr bool is_long = Function::cost > 2;

/// Vectors a turn. A short formula takes a cache line at most, since the hardware then prefetches best. A
/// long one takes more, whose steps the compiler interleaves to hide their latency.
template <class Function, DType Type>
constexpr Index unroll_for =
    is_long<Function> ? interleaved : (SpanVectors<Type>::vector_bytes < cache_line_bytes ? 2 : 1);

/// In whole vectors, so that reading them back does not wait for the stores.
template <Index Size, std::size_t Bytes>
HWY_INLINE const std::byte* repeat(std::array<std::byte, Bytes>& buffer, const std::byte* element) {
  hwy::UnsignedFromSize<Size> bits;
  std::memcpy(&bits, element, Size);
  const hn::CappedTag<decltype(bits), Bytes / Size> d;
  for (std::size_t at = 0; at < Bytes; at += hn::MaxLanes(d) * Size) store(hn::Set(d, bits), d, &buffer[at]);
  return buffer.data();
}

template <class Function, Form Shape, DType Type>
void run_span(const Spans& spans, const void* context) {
  using Vectors = SpanVectors<Type>;
  constexpr Index unroll = unroll_for<Function, Type>;
  constexpr Index turn_bytes = unroll * Vectors::vector_bytes;
  using Results = std::array<typename Vectors::V, unroll>;
  std::byte* const out = spans.out;
  const std::array coming{spans.coming[0], spans.coming[1], spans.coming[2]};
  const Index last = spans.count * Vectors::element_bytes - turn_bytes;
  const bool stream = Shape != Form::fused && spans.stream;
  typename Vectors::V scalar{};
  if constexpr (Shape == Form::with_scalar) {
    scalar = scalar_vector<Type>(*static_cast<const Scalar*>(context));
  }
  OffsetMasks masks{-1, has_two_inputs(Shape) ? -1 : 0};
  if (has_two_inputs(Shape) && context != nullptr) masks = *static_cast<const OffsetMasks*>(context);
  const auto compute = [&](const std::byte* old, const std::byte* a, const std::byte* b) HWY_ATTR
      __attribute__((always_inline)) {
        Results results;
#pragma GCC unroll 4
        for (Index i = 0; i < unroll; ++i) {
          const auto read = [&](const std::byte* start)
                                HWY_ATTR { return position<Vectors>(0, i).read(Vectors(), start); };
          if constexpr (Shape == Form::unary) {
            results[i] = Function::of(read(a));
          } else if constexpr (Shape == Form::with_scalar) {
            results[i] = Function::of(read(a), scalar);
          } else if constexpr (Shape == Form::binary) {
            results[i] = Function::of(read(a), read(b));
          } else {
            results[i] = Function::of(read(old), read(a), read(b));
          }
        }
        return results;
      };
  alignas(cache_line_bytes) std::array<std::array<std::byte, turn_bytes>, 2> constants;
  const auto input = [&](std::size_t k) HWY_ATTR {
    return masks[k] != 0 ? spans.in[k] : repeat<Vectors::element_bytes>(constants[k], spans.in[k]);
  };
  const std::byte* a = input(0);
  const std::byte* b = has_two_inputs(Shape) ? input(1) : nullptr;
  // The end is computed first and stored last, so that overlapping it does no harm in place.
  const bool has_end = !is_long<Function> && last % turn_bytes != 0;
  Results end{};
  if (has_end) end = compute(out + last, a + (last & masks[0]), b + (last & masks[1]));
  const auto loop = [&](bool prefetches, bool streams) HWY_ATTR __attribute__((always_inline)) {
    const std::array steps{turn_bytes & masks[0], turn_bytes & masks[1]};
    for (Index turn = 0; turn <= last; turn += turn_bytes, a += steps[0], b += steps[1]) {
      for (Index line = 0; prefetches && line < turn_bytes; line += cache_line_bytes) {
        if constexpr (Shape == Form::fused) prefetch(coming[0] + turn + line);
        prefetch(coming[1] + turn + line);
        if constexpr (has_two_inputs(Shape)) prefetch(coming[2] + turn + line);
      }
      write_turn<Vectors>(compute(out + turn, a, b), out + turn, streams);
    }
  };
  // Where a formula is an instruction or two, tests in the loop would leave room for fewer loads in flight.
  constexpr bool is_tiny = !is_long<Function> && is_float(Type) && !is_half(Type);
  if (is_tiny && coming[0] == nullptr && !stream) {
    loop(false, false);
  } else {
    loop(coming[0] != nullptr, stream);
  }
  if (has_end) write_turn<Vectors>(end, out + last, false);
}

using Table = std::array<std::array<SpanKernel, all_dtypes.size()>, op_table.size()>;

template <class Function, Form Shape, std::size_t Position = 0>
constexpr void enter(Table& table) {
  if constexpr (Position < all_dtypes.size()) {
    constexpr DType dtype = all_dtypes[Position];
    constexpr bool is_gated = Shape == Form::binary && op_of(Function::id).family() == Family::unary;
    if constexpr (op_of(is_gated ? OpId::glu : Function::id).takes(dtype)) {
      for (const Op& op : op_table) {
        const bool scalar_form = op.family() == Family::scalar && op.inner == Function::id;
        if (Shape == Form::with_scalar ? !scalar_form : op.id != Function::id) continue;
        table[static_cast<std::size_t>(op.id)][Position] = {
            .run = run_span < Function,
            Shape,
            Function::minds_sign ? dtype : wrapping_twin(dtype) >,
            .granule = unroll_for<Function, dtype> * VectorsOf<dtype>::lanes,
            .reads_out = Shape == Form::fused,
            .takes_constants = has_two_inputs(Shape),
            .overlaps_end = !is_long<Function>,
            .cost = Function::cost};
      }
    }
    enter<Function, Shape, Position + 1>(table);
  }
}

template <Form Shape, class... Functions>
constexpr void enter_all(Table& table, List<Functions...> /*functions*/) {
  (enter<Functions, Shape>(table), ...);
}

constexpr Table make_table() {
  Table table{};
  enter_all<Form::unary>(table, UnaryFunctors{});
  enter_all<Form::binary>(table, BinaryFunctors{});
  enter_all<Form::with_scalar>(table, BinaryFunctors{});
  enter_all<Form::fused>(table, FusedFunctors{});
  return table;
}

SpanKernel find_gated(OpId act, DType dtype) {
  static constexpr Table table = [] {
    Table made{};
    enter_all<Form::binary>(made, GatedFunctors{});
    return made;
  }();
  return table[static_cast<std::size_t>(act)][static_cast<std::size_t>(dtype)];
}

SpanKernel find_arithmetic(OpId op, DType dtype) {
  static constexpr Table table = make_table();
  return table[static_cast<std::size_t>(op)][static_cast<std::size_t>(dtype)];
}

}  // namespace
}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridecheck::cpu {

SpanKernel gated_kernel(InstructionSet set, OpId act, DType dtype) {
  return STRIDECHECK_FOR(set, find_gated)(act, dtype);
}

SpanKernel arithmetic_kernel(InstructionSet set, OpId op, DType dtype) {
  return STRIDECHECK_FOR(set, find_arithmetic)(op, dtype);
}

}  // namespace stridecheck::cpu
#endif
