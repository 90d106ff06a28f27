// A large input gets a copy of its own. The others go in batches, whose descriptions travel as a kernel's
// arguments. That kernel walks the output, so blocks have equal work and write whole lines, however
// finely the inputs interleave.
#include "stridecheck/impl/cuda/families.hpp"
#include "stridecheck/impl/cuda/kernels/elements.cuh"
#include "stridecheck/impl/cuda/kernels/launch.cuh"

namespace stridecheck::cuda {

struct Batch {
  static constexpr int elements_per_thread = 4;
  /// What the limit on a kernel's parameters leaves room for.
  static constexpr int table_size = 464;
  /// An input's entry is its first index along the joined axis, its address, and then its strides.
  static constexpr int header_size = 2;

  __host__ __device__ int entry_size() const { return header_size + rank; }

  std::byte* out;
  Index count;
  int rank;
  int joined_axis;
  int inputs;
  Array<Divider, max_rank> extents;  ///< The output's fastest first.
  Array<Index, max_rank> out_stride_bytes;
  Array<Index, table_size> table;
};

/// Returns the address of the input's element, and leaves that of the output's in `target`.
__device__ inline const std::byte* locate(const Batch& batch, const Index* table, Index position,
                                          std::byte*& target) {
  Index rest = position;
  Index joined = 0;
  SC_ROLLED
  for (int axis = 0; axis <= batch.joined_axis; ++axis) joined = batch.extents[axis].take_from(rest);
  const Index* entry = table;
  SC_ROLLED
  for (int candidates = batch.inputs; candidates > 1; candidates -= candidates / 2) {
    const Index* middle = entry + candidates / 2 * batch.entry_size();
    if (middle[0] <= joined) entry = middle;
  }
  Index source = entry[1] - entry[0] * entry[Batch::header_size + batch.joined_axis];
  target = batch.out;
  SC_ROLLED
  for (int axis = 0; axis < batch.rank; ++axis) {
    const Index index = axis + 1 < batch.rank ? batch.extents[axis].take_from(position) : position;
    source += index * entry[Batch::header_size + axis];
    target += index * batch.out_stride_bytes[axis];
  }
  return reinterpret_cast<const std::byte*>(source);  // NOLINT(performance-no-int-to-ptr)
}

template <class Unit>
__global__ void __launch_bounds__(256) join(const __grid_constant__ Batch batch) {
  constexpr int unroll = Batch::elements_per_thread;
  // Threads read different entries, which constant memory would serve one at a time.
  SC_SHARED(Index, table, [Batch::table_size]);
  for (auto i = static_cast<int>(threadIdx.x); i < batch.inputs * batch.entry_size();
       i += static_cast<int>(blockDim.x)) {
    table[i] = batch.table[i];
  }
  __syncthreads();
  const Index block_size = Index{blockDim.x} * unroll;
  for (Index first = blockIdx.x * block_size + threadIdx.x; first < batch.count;
       first += gridDim.x * block_size) {
    Array<Unit, unroll> held{};
    Array<std::byte*, unroll> targets{};
    SC_UNROLL
    for (int i = 0; i < unroll; ++i) {
      const Index position = first + i * blockDim.x;
      if (position < batch.count) {
        held[i] = *reinterpret_cast<const Unit*>(locate(batch, table, position, targets[i]));
      }
    }
    SC_UNROLL
    for (int i = 0; i < unroll; ++i) {
      if (targets[i] != nullptr) *reinterpret_cast<Unit*>(targets[i]) = held[i];
    }
  }
}

namespace {

class Concatenation {
 public:
  Concatenation(const Call& call, const Context& context)
      : out_(call.out), axis_(from_front(call.attributes.axis, call.out.rank())), context_(context) {
    const Dims order = memory_order(out_.strides);
    for (int i = out_.rank() - 1; i >= 0; --i) {
      if (order[i] == axis_ || out_.shape[static_cast<int>(order[i])] > 1) {
        axes_.push_back(static_cast<int>(order[i]));
      }
    }
  }

  void add(const View& input) {
    if (input.count() == 0) return;
    const View target = slice(out_, axis_, position_, input.shape[axis_]);
    if (deserves_own_launch(target)) {
      flush();
      copy(target, input, context_);
      first_ += input.shape[axis_];
    } else {
      if ((std::ssize(waiting_) + 1) * (Batch::header_size + axes_.size()) > Batch::table_size) flush();
      waiting_.push_back(&input);
    }
    position_ += input.shape[axis_];
  }

  void flush() {
    if (waiting_.empty()) return;
    const View target = slice(out_, axis_, first_, position_ - first_);
    const Index unit = widest_unit(target);
    const Batch batch = describe(target, unit);
    const int threads = context_.tuning.block_threads;
    const Geometry geometry{divide_up(batch.count, threads * Batch::elements_per_thread), threads};
    if (unit == plan::pack_bytes) {
      launch<join<Pack<4>>>(context_, "cat in batches", geometry, batch);
    } else {
      for_size(unit, [&]<class Size>(Size) {
        launch<join<Unsigned<Size::value>>>(context_, "cat in batches", geometry, batch);
      });
    }
    waiting_.clear();
    first_ = position_;
  }

 private:
  /// Not if it would write only parts of the output's lines.
  bool deserves_own_launch(const View& target) const {
    const Index run_bytes = std::abs(target.strides[axis_]) * target.shape[axis_] * target.element_bytes();
    return target.count() * target.element_bytes() >= context_.tuning.own_launch_bytes &&
           (run_bytes >= 64 || axes_.back() == axis_);
  }

  bool divides_into(const View& view, Index unit) const {
    const int fastest = axes_[0];
    return view.strides[fastest] == 1 && view.shape[fastest] * view.element_bytes() % unit == 0 &&
           plan::is_aligned(view.data, unit) && std::all_of(axes_.begin(), axes_.end(), [&](int axis) {
             return axis == fastest || plan::stride_bytes(view, axis) % unit == 0;
           });
  }

  Index widest_unit(const View& target) const {
    Index unit = plan::pack_bytes;
    const auto fits = [&](const View* view) { return divides_into(*view, unit); };
    while (unit > out_.element_bytes() && !(fits(&target) && std::ranges::all_of(waiting_, fits))) unit /= 2;
    return unit;
  }

  Batch describe(const View& target, Index unit) const {
    const auto per_unit = [&](int axis) { return axis == axes_[0] ? unit / out_.element_bytes() : 1; };
    Batch batch{target.bytes(),
                target.count() * out_.element_bytes() / unit,
                axes_.size(),
                0,
                static_cast<int>(waiting_.size()),
                {},
                {},
                {}};
    for (int i = 0; i < axes_.size(); ++i) {
      if (axes_[i] == axis_) batch.joined_axis = i;
      batch.extents[i] = Divider(target.shape[axes_[i]] / per_unit(axes_[i]));
      batch.out_stride_bytes[i] = plan::stride_bytes(target, axes_[i]) * per_unit(axes_[i]);
    }
    int next = 0;
    Index start = 0;
    for (const View* input : waiting_) {
      batch.table[next++] = start;
      batch.table[next++] = reinterpret_cast<std::intptr_t>(input->data);
      for (const int axis : axes_) batch.table[next++] = plan::stride_bytes(*input, axis) * per_unit(axis);
      start += input->shape[axis_] / per_unit(axis_);
    }
    return batch;
  }

  const View& out_;
  int axis_;
  const Context& context_;
  InlineVector<int, max_rank> axes_;  ///< Those that matter, the output's fastest first.
  std::vector<const View*> waiting_;
  Index first_ = 0;  ///< Where the waiting inputs begin.
  Index position_ = 0;
};

}  // namespace

void cat(const Call& call, const Context& context) {
  Concatenation concatenation(call, context);
  for (const View& input : call.inputs) concatenation.add(input);
  concatenation.flush();
}

}  // namespace stridecheck::cuda
