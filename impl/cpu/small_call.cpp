#include "stridecheck/impl/cpu/small_call.hpp"

#include "stridecheck/core/overlap.hpp"
#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/small_move.hpp"

namespace stridecheck::cpu {
namespace {

constexpr Index most_stride = Index{1} << 40;
constexpr std::size_t most_inputs = 8;
constexpr Index most_multiplications = 512;

struct alignas(cache_line_bytes) Buffer : std::array<std::byte, most_small_elements * sizeof(double)> {};

struct Footprint {
  Index count;
  std::intptr_t first;
  std::intptr_t last;
  bool is_dense;
};

/// False for a view that is empty, large or unsound.
[[gnu::always_inline]] inline bool measure(const View& view, Index most, Footprint& footprint) {
  if (view.data == nullptr || view.strides.size() != view.rank()) return false;
  Index count = 1;
  bool is_dense = true;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    const Index extent = view.shape[axis];
    const Index stride = view.strides[axis];
    if (static_cast<std::uint64_t>(extent) - 1 >= static_cast<std::uint64_t>(most)) return false;
    if (stride != count) {
      if (stride < -most_stride || stride > most_stride) return false;
      is_dense = is_dense && extent == 1;
    }
    count *= extent;
    if (count > most) return false;
  }
  const Reach reach = is_dense ? Reach{0, count} : reach_of(view.shape, view.strides);
  const auto zero = reinterpret_cast<std::intptr_t>(view.data);
  footprint = {count, zero + reach.first * view.element_bytes(), zero + reach.last * view.element_bytes(),
               is_dense};
  return true;
}

class SmallCall {
 public:
  SmallCall(const Call& call, const Options& options) : call_(call), out_(call.out), options_(options) {}

  bool run() {
    if (!has_small_operands()) return false;
    validate_fit(call_);
    switch (call_.op->family()) {
      case Family::fused: return call_.op->outer && elementwise();
      case Family::binary:
      case Family::scalar:
      case Family::unary:
      case Family::copy:
      case Family::cast: return elementwise();
      case Family::permute: return permute();
      case Family::reshape: return reshape();
      case Family::cat: return cat();
      case Family::product: return multiply();
      case Family::reduction:
      case Family::softmax:
      case Family::norm: return are_dense_ && run_small_rows(call_, options_);
      default: break;
    }
    return false;
  }

 private:
  bool has_small_operands() {
    // A reduction takes the least time for each element, and so feels the cost of a plan for longest.
    const Index most =
        options_.tuning.small_elements *
        (call_.op->family() == Family::reduction ? 64 / std::max<Index>(out_.element_bytes(), 4) : 1);
    if (!call_.more_outputs.empty() || call_.inputs.size() > most_inputs || !measure(out_, most, written_)) {
      return false;
    }
    if (!written_.is_dense && self_overlap(out_.shape, out_.strides) != Overlap::no) return false;
    are_dense_ = written_.is_dense;
    Footprint* read = read_.data();
    for (const View& input : call_.inputs) {
      if (!measure(input, most, *read)) return false;
      const bool is_apart = read->last <= written_.first || read->first >= written_.last;
      if (!is_apart && !(is_elementwise(*call_.op) && same_elements(input, out_))) return false;
      are_dense_ = are_dense_ && read->is_dense;
      ++read;
    }
    return true;
  }

  bool fits_buffers() const { return written_.count <= most_small_elements; }
  /// Where to put the result in row-major order.
  std::byte* target() { return written_.is_dense ? out_.bytes() : buffers_[0].data(); }
  bool deliver(const std::byte* result) const {
    if (!written_.is_dense) {
      move_small<SmallMove::scatter>(out_.bytes(), result, out_.shape, out_.strides.begin(),
                                     out_.element_bytes());
    }
    return true;
  }

  /// An input with the output's shape, in row-major order.
  const std::byte* spread(std::size_t i) {
    const View& input = call_.inputs[i];
    if (is_plain(i)) return input.bytes();
    std::array<Index, max_rank> strides{};
    const int first = first_aligned_axis(call_, input.rank(), out_.rank());
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (input.shape[axis] > 1) strides[first + axis] = input.strides[axis];
    }
    move_small<SmallMove::gather>(buffers_[i + 1].data(), input.bytes(), out_.shape, strides.data(),
                                  input.element_bytes());
    return buffers_[i + 1].data();
  }

  bool is_plain(std::size_t i) const { return read_[i].is_dense && read_[i].count == written_.count; }

  bool elementwise() {
    const bool has_two = call_.inputs.size() == 2;
    if (!fits_buffers() && !(written_.is_dense && is_plain(0) && (!has_two || is_plain(1)))) return false;
    const DType dtype = call_.inputs[0].dtype;
    const Index size = bytes_of(dtype);
    const bool moves = call_.op->family() == Family::copy || call_.op->family() == Family::cast;
    const std::byte* first = spread(0);
    if (moves && dtype == out_.dtype) {
      std::memmove(target(), first, static_cast<std::size_t>(written_.count * size));
      return deliver(target());
    }
    SpanKernel kernel = moves ? cast_kernel(options_.instruction_set, dtype, out_.dtype)
                              : arithmetic_kernel(options_.instruction_set, call_.op->id, dtype);
    if (call_.op->family() == Family::scalar) kernel.context = &call_.attributes.value;
    if (kernel.reads_out && !written_.is_dense) {
      move_small<SmallMove::gather>(target(), out_.bytes(), out_.shape, out_.strides.begin(), size);
    }
    run_any_span(kernel, {target(), {first, has_two ? spread(1) : nullptr}, written_.count},
                 {out_.element_bytes(), size, has_two ? size : 0});
    return deliver(target());
  }

  bool permute() {
    if (!fits_buffers()) return false;
    const View& x = call_.inputs[0];
    std::array<Index, max_rank> strides;
    for (int axis = 0; axis < x.rank(); ++axis) {
      strides[axis] = x.strides[from_front(call_.attributes.order[axis], x.rank())];
    }
    move_small<SmallMove::gather>(target(), x.bytes(), out_.shape, strides.data(), x.element_bytes());
    return deliver(target());
  }

  bool reshape() {
    if (!fits_buffers()) return false;
    const View& x = call_.inputs[0];
    move_small<SmallMove::gather>(target(), x.bytes(), x.shape, x.strides.begin(), x.element_bytes());
    return deliver(target());
  }

  bool cat() {
    if (!fits_buffers()) return false;
    const int axis = from_front(call_.attributes.axis, out_.rank());
    const Index size = out_.element_bytes();
    std::byte* next = out_.bytes();
    for (std::size_t i = 0; i < call_.inputs.size(); ++i) {
      const View& x = call_.inputs[i];
      if (i > 0) next += call_.inputs[i - 1].shape[axis] * out_.strides[axis] * size;
      if (!read_[i].is_dense) {
        move_small<SmallMove::gather>(buffers_[1].data(), x.bytes(), x.shape, x.strides.begin(), size);
      }
      move_small<SmallMove::scatter>(next, read_[i].is_dense ? x.bytes() : buffers_[1].data(), x.shape,
                                     out_.strides.begin(), size);
    }
    return true;
  }

  bool multiply() const {
    const View& a = call_.inputs[0];
    if (a.rank() != 2 || call_.inputs[1].rank() != 2 || written_.count * a.shape[1] > most_multiplications ||
        a.shape[1] > 32) {
      return false;
    }
    if (a.dtype == DType::f32) multiply_as<float>();
    if (a.dtype == DType::f64) multiply_as<double>();
    return a.dtype == DType::f32 || a.dtype == DType::f64;
  }

  template <class T>
  void multiply_as() const {
    Index column = 0;
    for (; column + 4 <= out_.shape[1]; column += 4) multiply_columns<T, 4>(column);
    for (; column < out_.shape[1]; ++column) multiply_columns<T, 1>(column);
  }

  template <class T, Index Columns>
  void multiply_columns(Index first) const {
    using Element [[gnu::aligned(1), gnu::may_alias]] = T;
    const View& a = call_.inputs[0];
    const View& b = call_.inputs[1];
    const bool linear = call_.op->id == OpId::linear;
    const auto alpha = static_cast<T>(linear ? 1 : call_.attributes.alpha.real());
    const auto beta = static_cast<T>(linear ? 0 : call_.attributes.beta.real());
    std::array<T, Columns> starts{};
    for (Index j = 0; j < Columns && call_.inputs.size() > 2; ++j) {
      starts[j] = static_cast<const Element*>(call_.inputs[2].data)[(first + j) * call_.inputs[2].strides[0]];
    }
    const Index across = b.strides[linear ? 0 : 1];
    for (Index i = 0; i < out_.shape[0]; ++i) {
      const Element* left = static_cast<const Element*>(a.data) + i * a.strides[0];
      const Element* right = static_cast<const Element*>(b.data) + first * across;
      std::array<T, Columns> sums = starts;
      for (Index k = 0, depth = a.shape[1], along = a.strides[1], down = b.strides[linear ? 1 : 0]; k < depth;
           ++k) {
#pragma GCC unroll 4
        for (Index j = 0; j < Columns; ++j) sums[j] += left[k * along] * right[k * down + j * across];
      }
      const Index step = out_.strides[1];
      Element* results = static_cast<Element*>(out_.data) + i * out_.strides[0] + first * step;
#pragma GCC unroll 4
      for (Index j = 0; j < Columns; ++j) {
        results[j * step] = beta != 0 ? alpha * sums[j] + beta * results[j * step] : alpha * sums[j];
      }
    }
  }

  const Call& call_;
  const View& out_;
  const Options& options_;
  Footprint written_;
  std::array<Footprint, most_inputs> read_;
  bool are_dense_;
  std::array<Buffer, 3> buffers_;
};

}  // namespace

bool run_small(const Call& call, const Options& options) { return SmallCall(call, options).run(); }

}  // namespace stridecheck::cpu
