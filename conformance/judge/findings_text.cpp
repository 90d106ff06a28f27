#include <fmt/ranges.h>

#include "stridecheck/conformance/judge/findings.hpp"
#include "stridecheck/core/row_axes.hpp"
#include "stridecheck/reference/operand_views.hpp"

namespace stridecheck::conformance {
namespace {

using reference::Bits;

constexpr Index values_shown = 6;
constexpr std::size_t inputs_shown = 6;

std::string text_of(DType dtype, Bits bits, bool with_bits) {
  if (!is_float(dtype)) return std::to_string(reference::integer_value(dtype, bits));
  const double value = reference::float_value(dtype, bits);
  const std::string text =
      dtype == DType::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  return with_bits && std::isnan(value) ? fmt::format("{} ({:#x})", text, bits) : text;
}

/// "[1, 2]", or "300 values from -3 to 4"
std::string values_text(const View& view) {
  std::string listed;
  reference::Range range;
  Index nans = 0;
  reference::for_each_index(view.shape, {}, [&](Index position, const Dims& index) {
    const Bits bits = reference::bits_at(view, index);
    if (position < values_shown) listed += (position == 0 ? "" : ", ") + text_of(view.dtype, bits, false);
    const double value = is_float(view.dtype)
                             ? reference::float_value(view.dtype, bits)
                             : static_cast<double>(reference::integer_value(view.dtype, bits));
    std::isnan(value) ? void(++nans) : range.cover({value, value});
  });
  if (view.count() <= values_shown) return '[' + listed + ']';
  if (nans == view.count()) return fmt::format("{} NaNs", nans);
  return fmt::format("{} values from {:.6g} to {:.6g}{}", view.count(), range.low, range.high,
                     nans > 0 ? fmt::format(" with {} NaN", nans) : "");
}

std::string element_text(const Call& call, std::size_t operand, const Dims& index) {
  const View& view = call.operand(operand);
  return fmt::format("{}{} = {}", call.operand_name(operand), to_string(index),
                     text_of(view.dtype, reference::bits_at(view, index), false));
}

/// The part of a view that has this shape and holds this element.
View part_around(const View& view, Dims index, const Dims& shape) {
  for (int axis = 0; axis < index.size(); ++axis)
    index[axis] = round_down(index[axis], std::max<Index>(shape[axis], 1));
  return {reference::address_of(view, index), view.dtype, shape, view.strides};
}

std::vector<std::string> factors_of(const Call& call, Index position) {
  const reference::ProductViews views(call);
  std::vector<std::string> parts;
  for (const std::size_t i : {0, 1}) {
    const View& factor = i == 0 ? views.a : views.b;
    const int depth = factor.rank() - 1 - static_cast<int>(i);
    Dims index = reference::index_at(views.out.shape, position);
    Dims shape = Dims::filled(factor.rank(), 1);
    index[depth] = 0;
    shape[depth] = factor.shape[depth];
    parts.push_back(
        fmt::format("{} in {}", values_text(part_around(factor, index, shape)), call.operand_name(i)));
  }
  return parts;
}

std::vector<std::string> inputs_of(const Call& call, std::size_t output, Index position) {
  if (multiplies(*call.op)) return factors_of(call, position);
  const View& out = call.output(output);
  const Dims index = reference::index_at(out.shape, position);
  std::vector<std::string> parts;
  if (has_rows(*call.op)) {
    const View& x = call.inputs.front();
    Dims corner = index;
    if (corner.size() < x.rank()) corner.push_back(0);
    if (x.shape == out.shape) parts.push_back(element_text(call, 0, index));
    parts.push_back("a row of " + values_text(part_around(
                                      x, corner, RowShapes(*call.op, call.attributes, x.shape).extent)));
    return parts;
  }
  for (std::size_t i = 0; i < call.operand_count() && parts.size() < inputs_shown; ++i) {
    if (!is_read(*call.op, call.spec(i), call.attributes)) continue;
    const View& input = call.operand(i);
    if (is_elementwise(*call.op)) {
      const int first = first_aligned_axis(call, input.rank(), out.rank());
      Dims own = input.shape;
      for (int axis = 0; axis < own.size(); ++axis) own[axis] = own[axis] == 1 ? 0 : index[first + axis];
      parts.push_back(element_text(call, i, own));
    } else if (input.shape == out.shape && input.count() > values_shown && !accumulates(*call.op)) {
      parts.push_back(element_text(call, i, index));
    } else {
      parts.push_back(fmt::format("{} = {}", call.operand_name(i), values_text(input)));
    }
  }
  return parts;
}

}  // namespace

std::string describe(const Call& call, std::size_t output, Result result, const Misfits& misfits, bool tight,
                     bool is_sample) {
  const View& out = call.output(output);
  const DType dtype = out.dtype;
  std::string text;
  for (const auto& [position, expected] : misfits.first) {
    const Bits got = element_of(result, dtype, position);
    const Dims index = reference::index_at(out.shape, position);
    const reference::Range range = tight ? expected.tight : expected.sound;
    const double error =
        range.empty() ? 0 : std::max(range.high - expected.value, expected.value - range.low);
    const bool exact = expected.bits.has_value();
    const bool is_first = text.empty();
    text += fmt::format("{}{}{} = {}{}, expected {}", is_first ? "" : "\n",
                        call.operand_name(call.inputs.size() + output), to_string(index),
                        text_of(dtype, got, exact),
                        got == reference::bits_at(out, index) ? " (as before the call)" : "",
                        text_of(dtype, expected.answer(dtype), exact));
    if (error > 0) {
      text += fmt::format(" ± {:.2g}{}", error, has_empirical_bound(*call.op) ? " (empirical)" : "");
    }
    if (is_first) {
      text += fmt::format("; {}{} of {} elements {}", is_sample ? "at least " : "", misfits.count,
                          out.count(), tight ? "are outside the tight bound" : "differ");
      // Where an op only moves elements, the expected one is the input.
      const bool computes = call.op->flops > 0 || call.op->family() == Family::cast;
      if (computes) text += fmt::format("\n  from {}", fmt::join(inputs_of(call, output, position), ", "));
    }
  }
  if (const auto [ulps, relative] = misfits.largest; ulps > 0) {
    text += fmt::format("\nlargest error: {:.3g} ULP", ulps);
    if (std::isfinite(relative)) text += fmt::format(", relative {:.2g}", relative);
  }
  return text;
}

std::string map_of(const Call& call, std::size_t output, const Findings& found) {
  const Matrix matrix(call.output(output));
  std::string text = fmt::format("{}{} as {} by {}", call.operand_name(call.inputs.size() + output),
                                 to_string(call.output(output).shape), matrix.rows, matrix.columns);
  for (Index row = 0; row < std::min(matrix.rows, map_rows); ++row) {
    text += '\n';
    for (Index column = 0; column < std::min(matrix.columns, map_columns); ++column) {
      text += found.wrong_blocks[static_cast<std::size_t>(row * map_columns + column)] ? 'x' : '.';
    }
  }
  return text;
}

}  // namespace stridecheck::conformance
