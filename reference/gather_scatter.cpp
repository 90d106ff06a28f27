#include "stridecheck/core/geometry.hpp"
#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/indexing.hpp"
#include "stridecheck/reference/row_ops.hpp"

namespace stridecheck::reference {
namespace {

Expected scattered_sum(std::span<const Bits> terms, DType dtype, Rules rules, std::vector<double>& values) {
  // A kernel may pass all of out through a wider type, which can change a NaN's bits.
  const bool is_nan = is_float(dtype) && std::isnan(float_value(dtype, terms[0]));
  if (terms.size() == 1 && (!is_nan || rules.canonical())) return Expected::of_bits(terms[0]);
  if (!is_float(dtype)) {
    const Bits total = sum_of<Bits>(std::ssize(terms), [&](Index i) { return terms[i]; });
    return Expected::of_bits(integer_bits(dtype, static_cast<std::int64_t>(total)));
  }
  values.clear();
  for (const Bits term : terms) values.push_back(float_value(dtype, term));
  // An atomic addition rounds to the dtype each time.
  if (rules.lenient && is_half(dtype)) rules.flags |= SC_HALF_ACCUMULATION;
  return sum({values, dtype, rules});
}

}  // namespace

void evaluate_gather(const Call& call, Sink sink, Part part) {
  const std::vector<Index> indices = checked_indices(call);
  const int axis = from_front(call.attributes.axis, call.out.rank());
  for_each_index(call.out.shape, part, [&](Index position, Dims index) {
    index[axis] = indices[index[axis]];
    sink(position, Expected::of_bits(bits_at(call.inputs[0], index)));
  });
}

void evaluate_scatter_add(const Call& call, Rules rules, Sink sink, Part part) {
  const int axis = from_front(call.attributes.axis, call.out.rank());
  std::vector<std::pair<Index, Index>> sources;
  for (const Index target : checked_indices(call)) sources.emplace_back(target, std::ssize(sources));
  std::ranges::sort(sources);
  std::vector<Bits> terms;
  std::vector<double> values;
  for_each_index(call.out.shape, part, [&](Index position, Dims index) {
    terms.assign(1, bits_at(call.out, index));
    for (const auto& [target, source] :
         std::ranges::equal_range(sources, Index{index[axis]}, {}, &std::pair<Index, Index>::first)) {
      index[axis] = source;
      terms.push_back(bits_at(call.inputs[1], index));
    }
    sink(position, scattered_sum(terms, call.out.dtype, rules, values));
  });
}

}  // namespace stridecheck::reference
