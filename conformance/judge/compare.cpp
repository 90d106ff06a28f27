#include "stridecheck/conformance/judge/compare.hpp"

#include <thread>
#include <vector>

#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::conformance {
namespace {

using reference::Bits;
using reference::Expected;
using reference::Fit;

/// The elements that fit one way, and the first of them.
struct Misfits {
  Index count = 0;
  Index position = 0;
  Expected expected;

  void add(Index more, Index at, const Expected& wanted) {
    if (more > 0 && (count == 0 || at < position)) {
      position = at;
      expected = wanted;
    }
    count += more;
  }
};

struct Findings {
  Misfits wrong;
  Misfits imprecise;
  double bound_used = 0;
  bool informative = false;
  bool unbounded = false;  ///< Some element may be anything.
};

Bits element_of(std::span<const std::byte> result, DType dtype, Index position) {
  return reference::load_bits(result.data() + position * bytes_of(dtype), dtype);
}

Findings examine_part(const Call& call, std::span<const std::byte> result, reference::Rules rules,
                      reference::Part part) {
  const DType dtype = call.out.dtype;
  Findings found;
  const auto examine = [&](Index position, const Expected& expected) {
    const Bits got = element_of(result, dtype, position);
    const Fit fit = fit_of(expected, dtype, got);
    if (fit == Fit::outside) found.wrong.add(1, position, expected);
    if (fit == Fit::sound) found.imprecise.add(1, position, expected);
    if (fit != Fit::outside && expected.has_error_bound) {
      found.bound_used = std::max(found.bound_used, share_of_bound(expected, dtype, got));
    }
    found.unbounded |= expected.may_be_anything;
    found.informative = found.informative || is_informative(expected, dtype);
  };
  reference::evaluate(call, rules, examine, part);
  return found;
}

Findings examine(const Call& call, std::span<const std::byte> result, reference::Rules rules, int threads) {
  std::vector<Findings> parts(static_cast<std::size_t>(threads));
  {
    std::vector<std::jthread> helpers;
    for (int i = 1; i < threads; ++i)
      helpers.emplace_back([&, i] { parts[i] = examine_part(call, result, rules, {i, threads}); });
    parts[0] = examine_part(call, result, rules, {0, threads});
  }
  Findings all;
  for (const Findings& part : parts) {
    all.wrong.add(part.wrong.count, part.wrong.position, part.wrong.expected);
    all.imprecise.add(part.imprecise.count, part.imprecise.position, part.imprecise.expected);
    all.bound_used = std::max(all.bound_used, part.bound_used);
    all.informative |= part.informative;
    all.unbounded |= part.unbounded;
  }
  return all;
}

std::string text_of(DType dtype, Bits bits, bool with_bits) {
  if (!is_float(dtype)) return std::to_string(reference::integer_value(dtype, bits));
  const double value = reference::float_value(dtype, bits);
  const std::string text =
      dtype == DType::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  return with_bits && std::isnan(value) ? fmt::format("{} ({:#x})", text, bits) : text;
}

std::string describe(const Call& call, std::span<const std::byte> result, const Misfits& misfits,
                     bool tight) {
  const DType dtype = call.out.dtype;
  const Expected& expected = misfits.expected;
  const Bits got = element_of(result, dtype, misfits.position);
  const Dims index = reference::index_at(call.out.shape, misfits.position);
  const reference::Range range = tight ? expected.tight : expected.sound;
  const double error = range.empty() ? 0 : std::max(range.high - expected.value, expected.value - range.low);
  const bool exact = expected.bits.has_value();
  return fmt::format(
      "out{} = {}{}, expected {}{}; {} of {} elements {}", to_string(index), text_of(dtype, got, exact),
      got == reference::bits_at(call.out, index) ? " (as before the call)" : "",
      text_of(dtype, expected.answer(dtype), exact), error > 0 ? fmt::format(" ± {:.2g}", error) : "",
      misfits.count, call.out.count(), tight ? "are outside the tight bound" : "differ");
}

/// Names a declaration under which the result would not be wrong, unless only because its sums
/// would overflow.
std::string excuse(const Call& call, std::span<const std::byte> result, reference::Rules rules, int threads) {
  if (call.op->flops == 0 && call.op->family() != Family::cast) return "";
  for (const Relaxation& relaxation : relaxations) {
    if (!is_float(call.dtype()) || (rules.flags & relaxation.flag) != 0) continue;
    const Findings relaxed = examine(call, result, {rules.flags | relaxation.flag}, threads);
    if (relaxed.wrong.count == 0 && (!relaxed.unbounded || !accumulates(*call.op))) {
      return fmt::format("\ndeclaring {} would explain it", relaxation.name);
    }
  }
  return "";
}

}  // namespace

Outcome compare(const Call& call, std::span<const std::byte> result, reference::Rules rules, int threads) {
  const Findings found = examine(call, result, rules, threads);
  Outcome outcome{.bound_used = found.bound_used, .informative = found.informative || call.out.count() == 0};
  if (found.wrong.count > 0) {
    outcome.verdict = Verdict::wrong;
    outcome.detail = describe(call, result, found.wrong, false) + excuse(call, result, rules, threads);
  } else if (found.imprecise.count > 0) {
    outcome.verdict = Verdict::imprecise;
    outcome.detail = describe(call, result, found.imprecise, true);
  }
  return outcome;
}

}  // namespace stridecheck::conformance
