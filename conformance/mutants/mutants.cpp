#include "stridecheck/conformance/mutants/mutants.hpp"

#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::mutants {

void Tampered::run() {
  call.inputs = in;
  reference::run(call);
}

std::byte* Tampered::out_element(Index position) const {
  return reference::address_of(call.out, reference::index_at(call.out.shape, position));
}

std::vector<Mutant> all_mutants() {
  std::vector<Mutant> all;
  for (const std::span<const Mutant> group :
       {layout_mutants(), stride_mutants(), index_mutants(), sharing_mutants(), value_mutants(),
        accumulation_mutants(), transformer_mutants()}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

}  // namespace stridecheck::mutants
