#include "stridecheck/conformance/judge/compare.hpp"

#include <future>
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

  void add(Index position, const Expected& expected, DType dtype, Bits got) {
    const Fit fit = fit_of(expected, dtype, got);
    if (fit == Fit::outside) wrong.add(1, position, expected);
    if (fit == Fit::sound) imprecise.add(1, position, expected);
    if (fit != Fit::outside && expected.has_error_bound) {
      bound_used = std::max(bound_used, share_of_bound(expected, dtype, got));
    }
    unbounded |= expected.may_be_anything;
    informative = informative || is_informative(expected, dtype);
  }

  void add(const Findings& other) {
    wrong.add(other.wrong.count, other.wrong.position, other.wrong.expected);
    imprecise.add(other.imprecise.count, other.imprecise.position, other.imprecise.expected);
    bound_used = std::max(bound_used, other.bound_used);
    unbounded |= other.unbounded;
    informative |= other.informative;
  }
};

Bits element_of(Result result, DType dtype, Index position) {
  return reference::load_bits(result.data() + position * bytes_of(dtype), dtype);
}

std::vector<Findings> examine_part(const Call& call, std::span<const Result> results, reference::Rules rules,
                                   reference::Part part) {
  const DType dtype = call.out.dtype;
  std::vector<Findings> all(results.size());
  const auto examine = [&](Index position, const Expected& expected) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      all[i].add(position, expected, dtype, element_of(results[i], dtype, position));
    }
  };
  reference::evaluate(call, rules, examine, part);
  return all;
}

std::vector<Findings> examine(const Call& call, std::span<const Result> results, reference::Rules rules,
                              int threads) {
  std::vector<std::future<std::vector<Findings>>> helpers;
  for (int i = 1; i < threads; ++i) {
    helpers.push_back(
        std::async(std::launch::async, [&, i] { return examine_part(call, results, rules, {i, threads}); }));
  }
  std::vector<Findings> all = examine_part(call, results, rules, {0, threads});
  for (auto& helper : helpers) {
    const std::vector<Findings> part = helper.get();
    for (std::size_t i = 0; i < all.size(); ++i) all[i].add(part[i]);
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

std::string describe(const Call& call, Result result, const Misfits& misfits, bool tight) {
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
std::string excuse(const Call& call, Result result, reference::Rules rules, int threads) {
  if (call.op->flops == 0 && call.op->family() != Family::cast) return "";
  for (const Relaxation& relaxation : relaxations) {
    if (!is_float(call.dtype()) || (rules.flags & relaxation.flag) != 0) continue;
    const Findings relaxed = examine(call, {&result, 1}, {rules.flags | relaxation.flag}, threads).front();
    if (relaxed.wrong.count == 0 && (!relaxed.unbounded || !accumulates(*call.op))) {
      return fmt::format("\ndeclaring {} would explain it", relaxation.name);
    }
  }
  return "";
}

}  // namespace

std::vector<std::optional<Outcome>> pass_together(const Call& call, std::span<const Result> results,
                                                  int threads) {
  std::vector<std::optional<Outcome>> passes;
  for (const Findings& found : examine(call, results, {SC_CANONICAL}, threads)) {
    const bool clean = found.wrong.count + found.imprecise.count == 0 && found.informative;
    passes.push_back(clean ? std::optional(Outcome{.bound_used = found.bound_used}) : std::nullopt);
  }
  return passes;
}

Outcome compare(const Call& call, Result result, reference::Rules rules, int threads) {
  const Findings found = examine(call, {&result, 1}, rules, threads).front();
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
