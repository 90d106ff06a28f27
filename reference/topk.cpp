// Ties and the order of the results are free, so a kernel's own indices stand as far as they are right.
#include <numeric>

#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::reference {
namespace {

bool is_larger(double a, double b) { return std::isnan(a) ? !std::isnan(b) : a > b; }

/// Sorted, the lower index first, and NaN largest.
std::vector<Index> largest_of(const std::vector<double>& x, Index k) {
  std::vector<Index> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + k, [&](Index a, Index b) {
    return is_larger(x[a], x[b]) || (!is_larger(x[b], x[a]) && a < b);
  });
  order.resize(static_cast<std::size_t>(k));
  return order;
}

/// The right answer that keeps the most of `given`.
std::vector<Index> nearest_to(std::vector<Index> given, const std::vector<Index>& own,
                              const std::vector<double>& x) {
  const double least = x[own.back()];
  // Libraries rank a NaN first, last, or wherever their comparisons leave it.
  const bool is_unordered = std::isnan(x[own.front()]);
  Index ties = std::ranges::count_if(own, [&](Index i) { return !is_larger(x[i], least); });
  std::vector<bool> taken(x.size());
  for (Index& index : given) {
    const bool is_new = index >= 0 && index < std::ssize(x) && !taken[index];
    if (is_new && (is_unordered || x[index] > least || (x[index] == least && ties-- > 0))) {
      taken[index] = true;
    } else {
      index = -1;
    }
  }
  auto spare = own.begin();
  for (Index& index : given) {
    if (index >= 0) continue;
    while (taken[*spare]) ++spare;
    index = *spare++;
  }
  return given;
}

}  // namespace

void evaluate_topk(const Call& call, Rules rules, Sink sink, Part part, Wanted wanted) {
  const View& x = call.inputs[0];
  const int axis = from_front(call.attributes.axis, x.rank());
  const DType index_dtype = call.output(1).dtype;
  const Dims positions = row_major_strides(call.out.shape);
  std::vector<double> values;
  for_each_line(x.shape, axis, part, [&](Index, const Dims& first) {
    const auto position = [&](Index i) { return offset_of(positions, first) + i * positions[axis]; };
    read_line(x, first, axis, values);
    std::vector<Index> chosen = largest_of(values, call.attributes.k);
    if (wanted.given != nullptr && !rules.canonical()) {
      std::vector<Index> given;
      for (Index i = 0; i < call.attributes.k; ++i) {
        given.push_back(integer_value(
            index_dtype,
            load_bits((*wanted.given)[1].data() + position(i) * bytes_of(index_dtype), index_dtype)));
      }
      chosen = nearest_to(std::move(given), chosen, values);
    }
    for (Index i = 0; i < call.attributes.k; ++i) {
      sink(position(i), wanted.output == 0 ? Expected::exactly(values[chosen[i]])
                                           : Expected::of_bits(integer_bits(index_dtype, chosen[i])));
    }
  });
}

}  // namespace stridecheck::reference
