// Matrix products: each output element is alpha * dot(row, column) + beta * addend.
#include <vector>

#include "stridecheck/reference/accumulation.hpp"
#include "stridecheck/reference/checksums.hpp"
#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/operand_views.hpp"

namespace stridecheck::reference {
namespace {

/// A row of the left operand, or a column of the right one.
struct Line {
  std::vector<Bits> bits;
  std::vector<double> values;
  bool whole = true;
  double magnitude = 0;

  /// A quantized factor is read with its scales, which doubles multiply exactly.
  void read(const View& view, const BlockScales& scales, bool is_real, Dims index, int axis) {
    bits.clear();
    values.clear();
    values.reserve(is_real ? view.shape[axis] : 0);
    bits.reserve(is_real ? 0 : view.shape[axis]);
    whole = true;
    magnitude = 0;
    index[axis] = 0;
    const std::byte* const first = address_of(view, index);
    const Index step = view.strides[axis] * view.element_bytes();
    double scale = 1;
    for (Index k = 0, next_block = 0; k < view.shape[axis]; ++k) {
      const Bits element = load_bits(first + k * step, view.dtype);
      if (!is_real) {
        bits.push_back(static_cast<Bits>(integer_value(view.dtype, element)));
        continue;
      }
      values.push_back(number_of(view.dtype, element));
      if (scales.view.data != nullptr) {
        if (k == next_block) {
          scale = axis == 0 ? scale_at(scales, k, index[1]) : scale_at(scales, index[0], k);
          next_block += axis == 0 ? scales.block_rows : scales.block_columns;
        }
        values.back() *= scale;
        whole = whole && scale == 1;
      }
      whole = whole && std::isfinite(values.back()) && is_whole(values.back());
      magnitude += std::abs(values.back());
    }
  }
};

class Product {
 public:
  Product(const Call& call, Rules rules) : Product(call.dtype(), ProductViews(call), rules) {}

  Product(DType dtype, const ProductViews& views, Rules rules)
      : dtype_(dtype),
        out_dtype_(views.out.dtype),
        rules_(rules),
        accumulator_(dtype, rules),
        a_(views.a),
        b_(views.b),
        a_scales_(views.a_scales),
        b_scales_(views.b_scales),
        addend_(views.addend),
        alpha_(views.alpha),
        beta_(views.beta) {}

  void evaluate(Sink sink, Part part) const {
    const Dims& shape = addend_.shape;
    const Dims positions = row_major_strides(shape);
    const int m = shape.size() - 2;
    const int n = m + 1;
    Dims blocks = shape;
    blocks[m] = 1;
    blocks[n] = divide_up(shape[n], columns_at_once);
    std::vector<Line> columns(static_cast<std::size_t>(std::min(columns_at_once, shape[n])));
    Line row;
    for_each_index(blocks, part, [&](Index, Dims index) {
      const Index first = index[n] * columns_at_once;
      const Index last = std::min(first + columns_at_once, shape[n]);
      for (index[n] = first; index[n] < last; ++index[n]) read_column(columns[index[n] - first], index);
      for (index[m] = 0; index[m] < shape[m]; ++index[m]) {
        read_row(row, index);
        for (index[n] = first; index[n] < last; ++index[n]) {
          const Bits addend = beta_.real() != 0 ? bits_at(addend_, index) : 0;
          sink(offset_of(positions, index), element(row, columns[index[n] - first], addend));
        }
      }
    });
  }

  void evaluate(Sink sink, Index matrix, const Sample::Lines& lines) const {
    const Dims& shape = addend_.shape;
    const Dims positions = row_major_strides(shape);
    const int m = shape.size() - 2;
    const int n = m + 1;
    Dims index = index_at(shape, matrix * shape[m] * shape[n]);
    // Each chosen line is kept, and meets every line of the other factor.
    for (const auto& [kept_axis, passing_axis] : {std::pair{m, n}, {n, m}}) {
      const bool keeps_rows = kept_axis == m;
      const std::set<Index>& chosen = keeps_rows ? lines.rows : lines.columns;
      std::map<Index, Line> kept;
      for (const Index number : chosen) {
        index[kept_axis] = number;
        keeps_rows ? read_row(kept[number], index) : read_column(kept[number], index);
      }
      Line passing;
      for (index[passing_axis] = 0; index[passing_axis] < shape[passing_axis] && !kept.empty();
           ++index[passing_axis]) {
        if (!keeps_rows && lines.rows.contains(index[m])) continue;
        keeps_rows ? read_column(passing, index) : read_row(passing, index);
        for (const auto& [number, line] : kept) {
          index[kept_axis] = number;
          const Bits addend = beta_.real() != 0 ? bits_at(addend_, index) : 0;
          sink(offset_of(positions, index),
               keeps_rows ? element(line, passing, addend) : element(passing, line, addend));
        }
      }
    }
  }

 private:
  bool is_scaled() const { return dtypes::quantized.has(dtype_) && is_float(out_dtype_); }
  void read_row(Line& line, const Dims& index) const {
    line.read(a_, a_scales_, is_float(out_dtype_), index, index.size() - 1);
  }
  void read_column(Line& line, const Dims& index) const {
    line.read(b_, b_scales_, is_float(out_dtype_), index, index.size() - 2);
  }

  Expected element(const Line& row, const Line& column, Bits addend) const {
    if (is_float(out_dtype_)) {
      return in_wide_type(dtype_, [&]<class Wide>(Wide) {
        return float_element<Wide>(row, column, float_value(out_dtype_, addend));
      });
    }
    const Bits dot =
        sum_of<Bits>(std::ssize(row.bits), [&](Index k) { return row.bits[k] * column.bits[k]; });
    const Bits result =
        static_cast<Bits>(alpha_.integer()) * dot + static_cast<Bits>(beta_.integer()) * addend;
    return Expected::of_bits(integer_bits(out_dtype_, static_cast<std::int64_t>(result)));
  }

  template <class Wide>
  Expected float_element(const Line& row, const Line& column, double addend) const {
    const Index depth = std::ssize(row.values);
    const double* left = row.values.data();
    const double* right = column.values.data();
    const auto dot =
        sum_of<Terms<Wide>>(depth, [=](Index k) { return Terms<Wide>::of(Wide{left[k]} * right[k]); });
    const double alpha = depth == 0 ? 0 : round_to(compute_type(out_dtype_), alpha_.real());
    const double beta = round_to(compute_type(out_dtype_), beta_.real());
    const Wide added = Wide{beta} * addend;
    const Terms<Wide> terms =
        Terms<Wide>{alpha * dot.sum, std::abs(alpha) * dot.magnitude, Wide{alpha} * alpha * dot.squares} +
        Terms<Wide>::of(added);

    Wide finite_part = dot.magnitude;
    if (!std::isfinite(finite_part)) {
      finite_part = sum_of<Wide>(depth, [=](Index k) {
        return std::isfinite(left[k]) && std::isfinite(right[k]) ? std::abs(Wide{left[k]} * right[k]) : 0;
      });
    }
    const Wide largest_sum =
        finite_part * std::max(std::abs(alpha), 1.0) + (std::isfinite(addend) ? std::abs(added) : 0);
    // BLAS does not read a and b when alpha is 0.
    const bool disputed = alpha == 0 && !std::isfinite(dot.sum) && !rules_.canonical();
    if (disputed || !(largest_sum <= accumulator_.largest / 2)) {
      return Expected::anything(static_cast<double>(terms.sum));
    }
    if (!std::isfinite(terms.sum)) return Expected::exactly(static_cast<double>(terms.sum));

    const bool whole = row.whole && column.whole && is_whole(alpha) && is_whole(beta) && is_whole(addend);
    const auto [sound, tight] =
        summation_error(terms, std::max<Index>(depth + (beta != 0 ? 1 : 0), 1), whole, accumulator_);
    const Wide extra = (sound == 0 ? 0 : scaling_error(terms, alpha, row, column)) + relaxation_error(terms) +
                       step_error(dot, alpha, added) +
                       (is_scaled() && sound > 0 ? dequantizing_error(dot) : 0);
    return Expected::around(terms.sum, sound + extra, tight + extra);
  }

  /// A kernel may apply alpha to the sum, to each part of it, or to an operand, which can underflow.
  template <class Wide>
  Wide scaling_error(const Terms<Wide>& terms, double alpha, const Line& row, const Line& column) const {
    const bool plain = alpha == 1 && (beta_.real() == 0 || beta_.real() == 1);
    if (plain && !rules_.flushes_subnormals()) return 0;
    const Wide lost = Wide{row.magnitude} + column.magnitude + static_cast<Wide>(row.values.size());
    return 2 * accumulator_.u * terms.magnitude +
           lost * std::max(std::abs(alpha), 1.0) * accumulator_.underflow;
  }

  /// The scales may be applied to the factors or to each block's sum. A half type may hold the factors.
  template <class Wide>
  Wide dequantizing_error(const Terms<Wide>& dot) const {
    return 4 * format_of(DType::f32).unit_roundoff() * dot.magnitude +
           2 * rounded_terms(dot, rules_.step_roundoff(out_dtype_));
  }

  /// The product may be rounded to a half type before it is scaled or added to, and so may the addend, the
  /// scalars, or an operand that alpha has scaled.
  template <class Wide>
  Wide step_error(const Terms<Wide>& dot, double alpha, Wide added) const {
    const Wide step = rules_.step_roundoff(out_dtype_);
    if (step == 0 || (alpha == 1 && added == 0)) return 0;
    const Wide product = alpha == 1 ? std::abs(dot.sum) : 3 * std::abs(dot.sum) + 3 * std::sqrt(dot.squares);
    const Wide addend = beta_.real() == 1 ? 0 : 2 * std::abs(added);
    return step * (std::abs(alpha) * product + addend) +
           (2 + std::abs(alpha)) * rules_.step_underflow(out_dtype_);
  }

  template <class Wide>
  Wide relaxation_error(const Terms<Wide>& terms) const {
    // TF32 keeps 10 bits of each factor, and may truncate.
    const Wide tf32 = rules_.tf32() && dtype_ == DType::f32 ? 0x1p-9 : 0;
    const auto is_held = [&](const Scalar& scalar) {
      return round_to(dtype_, scalar.real()) == scalar.real();
    };
    const bool narrowed = rules_.narrows_scalars() && is_half(dtype_) && !(is_held(alpha_) && is_held(beta_));
    const Wide scalars = narrowed ? format_of(dtype_).unit_roundoff() : 0;
    return (tf32 + scalars) * terms.magnitude;
  }

  DType dtype_;
  DType out_dtype_;
  Rules rules_;
  Accumulator accumulator_;
  View a_;
  View b_;
  BlockScales a_scales_;
  BlockScales b_scales_;
  View addend_;
  Scalar alpha_;
  Scalar beta_;
};

}  // namespace

void evaluate_sample(const Call& call, Rules rules, const Sample& sample, Sink sink) {
  const Product product(call, rules);
  for (const auto& [matrix, lines] : sample.by_matrix) product.evaluate(sink, matrix, lines);
}

void evaluate_product(const Call& call, Rules rules, Sink sink, Part part) {
  Product(call, rules).evaluate(sink, part);
}

}  // namespace stridecheck::reference
