#include "stridecheck/conformance/mutants/flash_attention.hpp"

#include <numbers>
#include <numeric>

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::mutants {
namespace {

template <class T>
class FlashRow {
 public:
  FlashRow(const Call& call, const Flash& method) : call_(call), of_(call), method_(method) {
    if (const View* mask = call.find_input("mask")) {
      mask_ = reference::stretch(*mask, {of_.batch, of_.heads, of_.queries, of_.keys}, 4 - mask->rank());
    }
  }

  void run(const Dims& row) {
    const Index key_head =
        has(FlashFault::head_map) ? row[1] % of_.key_heads : row[1] / of_.heads_per_key_head();
    if (const Dims head{row[0], key_head}; std::exchange(head_, head) != head) {
      k_ = rows_of(call_.inputs[1]);
      v_ = rows_of(call_.inputs[2]);
    }
    score(row);
    State all = start();
    const Index part = round_up(divide_up(std::ssize(scores_), method_.splits), method_.block);
    for (Index first = 0; first < std::ssize(scores_); first += part)
      merge(all, attend(first, std::min(first + part, std::ssize(scores_))));
    const T factor = all.total == 0 ? 0 : (has(FlashFault::output_too_large) ? T{1.02F} : 1) / all.total;
    for (Index e = 0; e < of_.value_size; ++e)
      store(call_.out, {row[0], row[1], row[2], e}, all.sums[e] * factor);
    if (call_.output_count() > 1)
      store(call_.output(1), row, all.total == 0 ? INFINITY : all.top + std::log(all.total));
  }

 private:
  struct State {
    T top;
    T total;
    std::vector<T> sums;
  };

  static constexpr T hidden = -std::numeric_limits<T>::infinity();

  bool has(FlashFault fault) const { return method_.fault == fault; }
  State start() const { return {hidden, 0, std::vector<T>(static_cast<std::size_t>(of_.value_size))}; }
  T rounded(T value) const { return static_cast<T>(reference::round_to(call_.dtype(), value)); }

  static void store(const View& view, const Dims& index, T value) {
    reference::store_bits(reference::address_of(view, index), view.dtype,
                          reference::float_bits(view.dtype, value));
  }

  std::vector<T> rows_of(const View& view) const {
    std::vector<T> all;
    std::vector<double> line;
    for (Index key = 0; key < of_.keys; ++key) {
      reference::read_line(view, {head_[0], head_[1], key, 0}, 3, line);
      all.insert(all.end(), line.begin(), line.end());
    }
    return all;
  }

  void score(const Dims& row) {
    // An lse would give it away at once, and many kernels have none.
    const bool is_off = has(FlashFault::scale_too_large) && call_.output_count() == 1;
    auto scale = static_cast<T>(of_.scale * (is_off ? 1.02 : 1));
    std::vector<double> line;
    reference::read_line(call_.inputs[0], {row[0], row[1], row[2], 0}, 3, line);
    std::vector<T> q(line.begin(), line.end());
    for (T& value : q) value = method_.rounds_steps ? rounded(value * scale) : value;
    if (method_.rounds_steps) scale = 1;
    const bool is_causal = call_.attributes.causal != Causal::none;
    const Index end = row[2] + of_.band_end + (has(FlashFault::causal_edge) && is_causal ? 2 : 1);
    scores_.assign(static_cast<std::size_t>(std::clamp<Index>(end, 0, of_.keys)), hidden);
    Index start = std::max<Index>(row[2] + of_.band_start, 0);
    if (has(FlashFault::long_window) && call_.attributes.window_left >= 256) start = round_down(start, 16);
    for (Index key = start; key < std::ssize(scores_); ++key) {
      T& value = scores_[key] =
          scale * std::inner_product(q.begin(), q.end(), k_.begin() + key * of_.head_size, T{0});
      if (const auto cap = static_cast<T>(call_.attributes.softcap); cap > 0)
        value = cap * std::tanh(value / cap);
      if (!mask_) continue;
      const double mask =
          reference::number_of(mask_->dtype, reference::bits_at(*mask_, {row[0], row[1], row[2], key}));
      value += is_float(mask_->dtype) ? static_cast<T>(mask) : (mask != 0 ? 0 : hidden);
    }
    if (has(FlashFault::key_lost) && scores_.size() >= 1024) scores_[scores_.size() * 2 / 3] = hidden;
    if (has(FlashFault::padding_counts) && !is_causal && of_.keys > 256 && std::ssize(scores_) == of_.keys) {
      scores_.resize(static_cast<std::size_t>(round_up(of_.keys, 2)), 0);
    }
  }

  T power(T value, T top) const {
    const T pivot = top == hidden && !has(FlashFault::masked_block) ? 0 : top;
    return method_.in_base_2 ? std::exp2((value - pivot) * std::numbers::log2e_v<T>)
                             : std::exp(value - pivot);
  }

  State attend(Index first, Index last) const {
    State state = start();
    const Index blocks = divide_up(last - first, method_.block);
    for (Index turn = 0; turn < blocks; ++turn) {
      const Index begin = first + (method_.in_base_2 ? blocks - 1 - turn : turn) * method_.block;
      const Index end = std::min(begin + method_.block, last);
      T top = state.top;
      for (Index key = begin; key < end; ++key) top = std::max(top, scores_[key]);
      // A kernel that guards a whole row, and not its first block.
      if (top == hidden && std::ranges::count(scores_, hidden) == std::ssize(scores_) &&
          has(FlashFault::masked_block))
        break;
      const T factor = power(std::exchange(state.top, top), top);
      std::vector<T> sums(state.sums.size());
      T total = 0;
      for (Index key = begin; key < end; ++key) {
        const T weight = power(scores_[key], top);
        const T narrow = rounded(weight);
        total += weight;
        for (Index e = 0; e < of_.value_size && key < of_.keys; ++e)
          sums[e] += narrow * v_[key * of_.value_size + e];
      }
      state.total = state.total * factor + total;
      for (Index e = 0; e < of_.value_size; ++e)
        state.sums[e] = state.sums[e] * (has(FlashFault::not_rescaled) && turn == 2 ? 1 : factor) + sums[e];
    }
    return state;
  }

  void merge(State& all, const State& part) const {
    if (part.total == 0) return;
    const bool is_faulty = has(FlashFault::merge_without_top) && of_.keys > 512 && call_.output_count() == 1;
    const T top = is_faulty ? 0 : std::max(all.top, part.top);
    const T own = all.total == 0 ? 0 : power(all.top, top);
    const T other = power(part.top, top);
    for (Index e = 0; e < of_.value_size; ++e) {
      all.sums[e] =
          all.sums[e] * own +
          (method_.rounds_steps ? rounded(part.sums[e] / part.total) * part.total : part.sums[e]) * other;
    }
    all.total = all.total * own + part.total * other;
    all.top = top;
  }

  const Call& call_;
  AttentionShape of_;
  const Flash& method_;
  std::optional<View> mask_;
  Dims head_;
  std::vector<T> k_;
  std::vector<T> v_;
  std::vector<T> scores_;
};

template <class T>
void run_rows(const Call& call, const Flash& method) {
  FlashRow<T> row(call, method);
  const Dims& shape = call.out.shape;
  reference::for_each_index({shape[0], shape[1], shape[2]}, {},
                            [&](Index, const Dims& index) { row.run(index); });
}

}  // namespace

void run_flash(const Call& call, const Flash& method) {
  call.dtype() == DType::f64 ? run_rows<double>(call, method) : run_rows<float>(call, method);
}

}  // namespace stridecheck::mutants
