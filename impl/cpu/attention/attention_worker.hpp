// One thread's online softmax for the rows of one task. Each block of keys is widened once, and then meets
// every tile of rows whose band it touches.
#pragma once

#include <cmath>
#include <cstring>

#include "stridecheck/impl/cpu/attention/attention_job.hpp"
#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::cpu {

template <class T>
class AttentionWorker {
 public:
  explicit AttentionWorker(const AttentionJob& job)
      : job_(job),
        of_(job.of),
        kernels_(attention_kernels<T>(job.instruction_set, job.q.dtype)),
        wide_kernels_(attention_kernels<T>(job.instruction_set, compute_type(job.q.dtype))),
        movers_(movers(job.instruction_set)),
        width_(job.tile_rows),
        head_pitch_(round_up(of_.head_size, kernels_.lanes)),
        value_pitch_(round_up(of_.value_size, kernels_.lanes)),
        widens_keys_(is_tiled() || head_pitch_ != of_.head_size || value_pitch_ != of_.value_size),
        q_(workspace_.take<T>(job.task_rows() * head_pitch_)),
        state_(workspace_.take<T>(state_size())),
        staged_(workspace_.take<T>(width_ * std::max({head_pitch_, value_pitch_, block_keys}))),
        k_(workspace_.take<T>(widens_keys_ ? std::min(block_keys, of_.keys) * spread(head_pitch_) : 0)),
        v_(workspace_.take<T>(widens_keys_ ? std::min(block_keys, of_.keys) * spread(value_pitch_) : 0)),
        scores_(workspace_.take<T>(width_ * block_keys)),
        bias_(workspace_.take<T>(width_ * block_keys)),
        band_(workspace_.take<T>(2 * width_)) {}

  /// The sums, tops and totals of a task's rows.
  Index state_size() const { return job_.task_rows() * (value_pitch_ + 2); }
  const T* state() const { return state_; }

  /// `key_head` is counted through the batch.
  void begin(Index key_head, Index first_row) {
    batch_ = key_head / of_.key_heads;
    key_head_ = key_head % of_.key_heads;
    first_row_ = first_row;
    rows_ = std::min(job_.task_rows(), job_.rows() - first_row);
    std::fill_n(state_, state_size(), 0);
    // Finite, so that a block of masked keys has weights of 0 and not NaN.
    std::fill_n(tops(), job_.task_rows(), std::numeric_limits<T>::lowest());
  }

  void attend(Index segment) {
    load_queries();
    const auto [first, last] = keys_of(0, rows_);
    const Index blocks = divide_up(last - first, block_keys);
    for (Index block = blocks * segment / job_.segments; block < blocks * (segment + 1) / job_.segments;
         ++block) {
      const Index key = first + block * block_keys;
      const Index count = std::min(block_keys, last - key);
      const Rows k = keys_from(job_.k, key, count, k_, head_pitch_);
      const Rows v = keys_from(job_.v, key, count, v_, value_pitch_);
      for (Index row = 0; row < rows_; row += width_) attend_block(row, key, count, k, v);
    }
  }

  /// Takes in the state of a segment, for few queries.
  void merge(const T* other) {
    for (Index row = 0; row < rows_; ++row) {
      const T other_top = other[tops() - state_ + row];
      const T top = std::max(tops()[row], other_top);
      const T own_factor = std::exp(std::exchange(tops()[row], top) - top);
      const T other_factor = std::exp(other_top - top);
      const auto add = [&](Index i) { state_[i] = state_[i] * own_factor + other[i] * other_factor; };
      for (Index e = 0; e < value_pitch_; ++e) add(row * value_pitch_ + e);
      add(totals() - state_ + row);
    }
  }

  void finish() {
    for (Index first = 0; first < rows_; first += width_) {
      const T* sums = state_ + first * value_pitch_;
      if (is_tiled()) sums = transposed(staged_, value_pitch_, sums, width_, of_.value_size, width_);
      for (Index row = first; row < std::min(first + width_, rows_); ++row, sums += value_pitch_) {
        const T total = totals()[row];
        if (of_.value_size > 0)
          kernels_.narrow(address(job_.out, row), sums, of_.value_size, total == 0 ? 0 : 1 / total);
        if (job_.lse == nullptr) continue;
        const auto lse = static_cast<float>(tops()[row] + std::log(total));
        std::memcpy(address(*job_.lse, row), &lse, sizeof lse);
      }
    }
  }

 private:
  static constexpr auto size = static_cast<Index>(sizeof(T));

  static Index spread(Index pitch) { return uncrowded_pitch(pitch * size) / size; }
  bool is_tiled() const { return job_.method == AttentionJob::Method::tiles; }
  T* tops() const { return state_ + job_.task_rows() * value_pitch_; }
  T* totals() const { return tops() + job_.task_rows(); }
  Index position_of(Index row) const { return (first_row_ + row) / of_.heads_per_key_head(); }

  /// Of a row in q, out, lse or a mask of rank 4.
  std::byte* address(const View& view, Index row) const {
    const Index group = of_.heads_per_key_head();
    const Index head = key_head_ * group + (first_row_ + row) % group;
    return view.bytes() + batch_ * plan::stride_bytes(view, 0) + head * plan::stride_bytes(view, 1) +
           position_of(row) * plan::stride_bytes(view, 2);
  }

  /// Those in the band of any of these rows.
  std::pair<Index, Index> keys_of(Index first_row, Index rows) const {
    const Index first = std::max<Index>(position_of(first_row) + of_.band_start, 0);
    return {first, std::max(first, std::min(position_of(first_row + rows - 1) + of_.band_end + 1, of_.keys))};
  }

  T* transposed(T* to, Index to_pitch, const T* from, Index from_pitch, Index from_rows,
                Index from_columns) const {
    const auto bytes = [](const T* values) { return reinterpret_cast<std::byte*>(const_cast<T*>(values)); };
    if (from_rows == 0 || from_columns == 0) return to;
    movers_.move_now({bytes(to), {to_pitch * size}, {size}}, {bytes(from), {size}, {from_pitch * size}},
                     {from_columns, from_rows, size});
    return to;
  }

  void load_queries() {
    for (Index first = 0; first < rows_; first += width_) {
      T* const tile = q_ + first * head_pitch_;
      T* const rows = is_tiled() ? staged_ : tile;
      const Index count = std::min(width_, rows_ - first);
      for (Index i = 0; i < count; ++i) {
        kernels_.widen(rows + i * head_pitch_, 0, {address(job_.q, first + i), plan::stride_bytes(job_.q, 2)},
                       1, of_.head_size, static_cast<T>(of_.scale));
      }
      std::fill(rows + count * head_pitch_, rows + width_ * head_pitch_, 0);
      if (is_tiled()) transposed(tile, width_, rows, head_pitch_, width_, of_.head_size);
    }
  }

  Rows keys_from(const View& view, Index key, Index count, T* buffer, Index pitch) const {
    const Index step = plan::stride_bytes(view, 2);
    const Rows stored{view.bytes() + batch_ * plan::stride_bytes(view, 0) +
                          key_head_ * plan::stride_bytes(view, 1) + key * step,
                      step};
    if (!widens_keys_) return stored;
    kernels_.widen(buffer, spread(pitch), stored, count, view.shape[3], 1);
    return {reinterpret_cast<const std::byte*>(buffer), spread(pitch) * size};
  }

  void load_mask_row(T* to, const std::byte* from, Index count) const {
    const View& mask = *job_.mask;
    const Index step = plan::stride_bytes(mask, 3);
    if (mask.dtype == DType::boolean) {
      const auto bias = [](std::byte keeps) {
        return keeps != std::byte{0} ? 0 : -std::numeric_limits<T>::infinity();
      };
      if (step == 1) {
#pragma omp simd
        for (Index j = 0; j < count; ++j) to[j] = bias(from[j]);
      }
      for (Index j = 0; j < count && step != 1; ++j) to[j] = bias(from[j * step]);
      return;
    }
    std::array<std::byte, block_keys * size> gathered;
    const Index cell = mask.element_bytes();
    if (step != cell)
      movers_.move_now({gathered.data(), {}, {cell}}, {const_cast<std::byte*>(from), {}, {step}},
                       {1, count, cell});
    kernels_.widen(to, 0, {step != cell ? gathered.data() : from, plan::stride_bytes(mask, 2)}, 1, count, 1);
  }

  const T* load_mask(Index first_row, Index rows, Index key, Index count) {
    if (job_.mask == nullptr) return nullptr;
    for (Index i = 0; i < rows; ++i) {
      load_mask_row(staged_ + i * block_keys,
                    address(*job_.mask, first_row + i) + key * plan::stride_bytes(*job_.mask, 3), count);
    }
    std::fill(staged_ + rows * block_keys, staged_ + width_ * block_keys, 0);
    return is_tiled() ? transposed(bias_, width_, staged_, block_keys, width_, count) : staged_;
  }

  /// Null where all the keys are in the band of every row.
  const T* load_band(Index first_row, Index rows, Index key, Index count) {
    if (position_of(first_row + rows - 1) + of_.band_start <= key &&
        position_of(first_row) + of_.band_end >= key + count - 1)
      return nullptr;
    const Index group = of_.heads_per_key_head();
    Index place = position_of(first_row) - key;
    for (Index i = 0, head = (first_row_ + first_row) % group; i < width_; ++i) {
      band_[i] = static_cast<T>(place + of_.band_start);
      band_[width_ + i] = static_cast<T>(place + of_.band_end);
      if (++head < group) continue;
      head = 0;
      ++place;
    }
    return band_;
  }

  void attend_block(Index row, Index key, Index count, Rows k, Rows v) {
    const Index rows = std::min(width_, rows_ - row);
    const auto [first, last] = keys_of(row, rows);
    const Index skipped = std::max<Index>(first - key, 0);
    count = std::min(count, last - key) - skipped;
    if (count <= 0) return;
    key += skipped;
    k.origin += skipped * k.pitch;
    v.origin += skipped * v.pitch;
    const T* band = load_band(row, rows, key, count);
    const AttentionStep<T> step{rows,
                                count,
                                is_tiled() ? of_.head_size : head_pitch_,
                                is_tiled() ? of_.value_size : value_pitch_,
                                k,
                                v,
                                q_ + row * head_pitch_,
                                load_mask(row, rows, key, count),
                                band,
                                band_ + width_,
                                static_cast<T>(job_.softcap),
                                scores_,
                                tops() + row,
                                totals() + row,
                                state_ + row * value_pitch_};
    (is_tiled() ? kernels_.attend_tile : (widens_keys_ ? wide_kernels_ : kernels_).attend_few)(step);
  }

  const AttentionJob& job_;
  const AttentionShape& of_;
  const AttentionKernels<T>& kernels_;
  const AttentionKernels<T>& wide_kernels_;
  const Movers& movers_;
  Index width_;
  Index head_pitch_;
  Index value_pitch_;
  bool widens_keys_;
  Workspace workspace_;
  T* q_;
  T* state_;
  T* staged_;  ///< Rows on their way to or from a tile.
  T* k_;
  T* v_;
  T* scores_;
  T* bias_;
  T* band_;

  Index batch_ = 0;
  Index key_head_ = 0;
  Index first_row_ = 0;
  Index rows_ = 0;
};

}  // namespace stridecheck::cpu
