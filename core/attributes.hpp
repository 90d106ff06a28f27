// The attributes of all ops in one struct. An op's signature says which of them it reads.
#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "stridecheck/core/dims.hpp"
#include "stridecheck/core/dtype.hpp"
#include "stridecheck/core/op_id.hpp"

namespace stridecheck {

/// A number that suits any dtype: a double cannot hold every i64.
class Scalar {
 public:
  constexpr Scalar() = default;
  template <std::integral Integer>
  constexpr Scalar(Integer value) : real_(static_cast<double>(value)), integer_(value) {}
  constexpr Scalar(double value) : real_(value), integer_(std::nullopt) {
    if (value >= -0x1p63 && value < 0x1p63 &&
        static_cast<double>(static_cast<std::int64_t>(value)) == value) {
      integer_ = static_cast<std::int64_t>(value);
    }
  }

  constexpr double real() const { return real_; }
  constexpr bool is_integer() const { return integer_.has_value(); }
  constexpr std::int64_t integer() const { return integer_.value_or(0); }

 private:
  double real_ = 0;
  std::optional<std::int64_t> integer_ = 0;
};

/// What a norm adds eps to.
enum class EpsOn : std::uint8_t { variance, std };

/// The corner of attention's scores that its diagonal starts from.
enum class Causal : std::uint8_t { none, top_left, bottom_right };

/// Which channels a rotary embedding turns together.
enum class Pairs : std::uint8_t { half, interleaved };

constexpr std::array<std::string_view, 2> words_of(EpsOn /*kind*/) { return {"variance", "std"}; }
constexpr std::array<std::string_view, 3> words_of(Causal /*kind*/) {
  return {"none", "top_left", "bottom_right"};
}
constexpr std::array<std::string_view, 2> words_of(Pairs /*kind*/) { return {"half", "interleaved"}; }

template <class Enum>
concept Worded = requires(Enum value) { words_of(value); };

constexpr std::string_view name_of(Worded auto value) {
  return words_of(value)[static_cast<std::size_t>(value)];
}

template <Worded Enum>
Enum value_named(std::string_view name) {
  std::string known;
  for (std::size_t i = 0; i < words_of(Enum{}).size(); ++i) {
    if (words_of(Enum{})[i] == name) return static_cast<Enum>(i);
    known += fmt::format(" {}", words_of(Enum{})[i]);
  }
  refuse("'{}' is not one of:{}", name, known);
}

/// One of a few words.
struct Choice {
  std::span<const std::string> words;
  std::size_t number = 0;
};

inline std::string_view name_of(const Choice& choice) { return choice.words[choice.number]; }

/// Of an attribute that has no field of its own. Its default fixes the kind.
using AttributeValue = std::variant<Index, double, bool, Choice>;

struct Attributes {
  Index axis = -1;
  Scalar value;
  OpId outer{};
  OpId inner{};
  DType to = DType::f32;
  Dims order;
  Dims shape;
  Dims repeats;
  std::optional<Dims> axes;  ///< All axes when absent.
  Index correction = 1;
  Index groups = 1;
  double eps = 1e-5;
  EpsOn eps_on = EpsOn::variance;
  Scalar alpha = 1;
  Scalar beta = 0;
  std::optional<double> scale;  ///< One over the root of the head size when absent.
  Causal causal = Causal::none;
  Pairs pairs = Pairs::half;
  OpId act = OpId::silu;
  Index window_left = -1;
  Index window_right = -1;
  double softcap = 0;
  double weight_offset = 0;
  Index ignore_index = -100;
  double smoothing = 0;
  Index k = 1;
  std::optional<Index> group;  ///< The whole last axis when absent.
  std::vector<AttributeValue> others;
};

/// Names one attribute, so that the parser, the printer and the C interface need no code per op.
struct AttributeSpec {
  /// A field, or a position in Attributes::others.
  using Place =
      std::variant<Index Attributes::*, double Attributes::*, Scalar Attributes::*, OpId Attributes::*,
                   DType Attributes::*, EpsOn Attributes::*, Dims Attributes::*,
                   std::optional<Dims> Attributes::*, Causal Attributes::*, Pairs Attributes::*,
                   std::optional<double> Attributes::*, std::optional<Index> Attributes::*, std::size_t>;

  /// Calls `work` with its value in `attributes`, as a reference.
  template <class Holder, class Work>
  auto visit(Holder& attributes, Work work) const {
    return std::visit(
        [&]<class At>(At at) {
          if constexpr (std::is_member_pointer_v<At>) {
            return work(attributes.*at);
          } else {
            return std::visit(work, attributes.others[at]);
          }
        },
        place);
  }

  void copy(const Attributes& from, Attributes& to) const {
    visit(to, [&]<class Value>(Value& target) {
      visit(from, [&]<class Other>(const Other& value) {
        if constexpr (std::is_same_v<Value, Other>) target = value;
      });
    });
  }

  std::string_view name;
  Place place;
  bool required = false;
  /// Without a field: the values that cases give it, the default first.
  std::span<const AttributeValue> values = {};
};

}  // namespace stridecheck
