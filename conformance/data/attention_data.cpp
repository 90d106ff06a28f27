// What each pattern means for q, k, v and the mask. docs/transformer-ops.md has the table.
#include "stridecheck/conformance/data/row_data.hpp"
#include "stridecheck/conformance/data/transformer_data.hpp"
#include "stridecheck/core/geometry.hpp"
#include "stridecheck/reference/number.hpp"

namespace stridecheck::conformance {
namespace {

class AttentionData {
 public:
  AttentionData(const Step& step, std::size_t operand)
      : of_(*BoundCall(step)),
        pattern_(step.data),
        dtype_(step.dtype),
        operand_(static_cast<Input>(operand)),
        shape_(step.inputs[operand].shape),
        key_(hash(step.seed, "attention")) {}

  double operator()(Index position, double noise, Random& /*random*/) const {
    const Index line = position / shape_[3];
    const Place place{line / shape_[2], line % shape_[2], position % shape_[3]};
    switch (pattern_) {
      case Data::ramp:
        return static_cast<double>(1 + (position + 10 * operand_) % 127) / (operand_ == v ? 1 : 64);
      case Data::probe: return operand_ == q ? 0 : (operand_ == k ? noise : telescoping(place));
      case Data::peak: return peak(place, noise);
      case Data::offset: return operand_ == v ? 4 + noise : (place.channel > 0 ? noise : offset(place));
      case Data::constant: return operand_ == q ? noise : 4 * draw(place.head, place.channel).fraction() - 2;
      case Data::scaled: return noise * scale(place);
      case Data::special: return special(place, noise);
      default: return noise;
    }
  }

 private:
  enum Input : std::uint8_t { q, k, v };

  struct Place {
    Index head;  ///< Counted through the batch.
    Index token;
    Index channel;
  };

  Random draw(Index head, Index other, Input input) const {
    return Random(
        hash(hash(key_ + input, static_cast<std::uint64_t>(head)), static_cast<std::uint64_t>(other)));
  }
  Random draw(Index head, Index other) const { return draw(head, other, operand_); }

  /// Each key has one channel, where it holds the step from one small whole number to the next. So any run of
  /// keys has a small, exact sum, beside which one key is large.
  double telescoping(const Place& place) const {
    if ((place.token + place.head) % of_.value_size != place.channel) return 0;
    const auto level = [&](Index token) {
      const auto height = static_cast<double>(draw(place.head, token).between(1, 3));
      return token / of_.value_size % 2 == 0 ? height : -height;
    };
    return level(place.token) - level(place.token + of_.value_size);
  }

  /// A query is a multiple of one key, at an edge of its band or of a tile. Each key again has one channel of
  /// v, so the small weights show too.
  double peak(const Place& place, double noise) const {
    const auto code = [&](Index key_head, Index key) {
      return (hash(draw(key_head, key, k).next(), static_cast<std::uint64_t>(place.channel)) & 1U) != 0
                 ? 1.0
                 : -1.0;
    };
    if (operand_ == k) return code(place.head, place.token);
    if (operand_ == v)
      return (place.token + place.head) % of_.value_size == place.channel ? 1 + std::abs(noise) : 0;
    Random query = draw(place.head, place.token);
    const Index last = std::min(place.token + of_.band_end, of_.keys - 1);
    const Index first = std::max<Index>(place.token + of_.band_start, 0);
    const Index anywhere = query.between(first, std::max(first, last));
    const Index edge = round_down(anywhere, Index{16} << query.below(4));
    const Index target =
        query.pick({first, first - 1, last, last, last + 1, edge, edge - 1, anywhere, anywhere});
    const double gain = query.pick({6.0, 12.0, 20.0}) / of_.scale / static_cast<double>(of_.head_size);
    return std::clamp(gain, -1024.0, 1024.0) * code(place.head / of_.heads_per_key_head(), target);
  }

  /// All of a query's scores are far above zero, or far below. v is far from zero too, so that padding which
  /// takes the weight shows.
  double offset(const Place& place) const {
    if (operand_ == k) return 16;
    const double score =
        draw(place.head, place.token).pick({-300.0, -100.0, -30.0, -12.0, 30.0, 100.0, 300.0});
    return std::clamp(score / 16 / of_.scale, -2048.0, 2048.0);
  }

  double scale(const Place& place) const {
    if (operand_ != v) return reference::power_of_two(draw(place.head, place.token).below(8) - 5);
    const int most = dtype_ == DType::f16 ? 12 : 40;
    return reference::power_of_two(draw(place.head, 0).pick({most, -most, 0}));
  }

  /// One special value spoils a query's row, or a whole head, so most have none.
  double special(const Place& place, double noise) const {
    Random owner = draw(place.head, operand_ == q ? place.token : 0);
    const Index anywhere = owner.between(0, shape_[2] - 1);
    const Index token = operand_ == q ? place.token : owner.pick<Index>({0, shape_[2] - 1, anywhere});
    const bool has_one = owner.one_in(operand_ == q ? 8 : 3) && token == place.token;
    if (!has_one || place.channel != owner.between(0, shape_[3] - 1)) return noise;
    return owner.pick<double>({NAN, NAN, INFINITY, -INFINITY});
  }

  AttentionShape of_;
  Data pattern_;
  DType dtype_;
  Input operand_;
  Dims shape_;
  std::uint64_t key_;
};

ValueSource mask_data(Step step) {
  const Data pattern = std::exchange(step.data, Data::masked);
  const DType dtype = step.inputs[3].dtype;
  const bool is_additive = is_float(dtype);
  if (pattern == Data::probe && is_additive) return [](Index, double, Random&) { return 0.0; };
  if (pattern != Data::masked && pattern != Data::edges && pattern != Data::probe) {
    return [=](Index, double noise, Random& random) {
      return is_additive || !random.one_in(4) ? noise : -HUGE_VAL;
    };
  }
  // Models also mask with a large finite number.
  const double lowest = step.seed % 2 == 0 ? -1e4 : -reference::format_of(dtype).largest();
  const double hidden = pattern == Data::edges && is_additive ? lowest : -HUGE_VAL;
  return [=, rows = RowData(step, 3)](Index position, double noise, Random& random) {
    return rows.is_set(position, random) ? (pattern == Data::masked ? noise : 0) : hidden;
  };
}

}  // namespace

ValueSource attention_data(const Step& step, std::size_t operand) {
  if (step.data == Data::lone || step.data == Data::positive || step.data == Data::range) return {};
  return operand == 3 ? mask_data(step) : AttentionData(step, operand);
}

}  // namespace stridecheck::conformance
