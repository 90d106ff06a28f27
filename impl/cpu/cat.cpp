#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/tiles/cat_tiles.hpp"

namespace stridecheck::cpu {

void cat(const Call& call, const Options& options) {
  const View& out = call.out;
  const int axis = from_front(call.attributes.axis, out.rank());
  const Index inputs = std::ssize(call.inputs);
  const Index traffic = 2 * out.count() * out.element_bytes();
  const Stores stores = stores_for(traffic, options);
  if (cat_in_tiles(call, axis, stores == Stores::streamed, options)) return;

  const auto copy_inputs = [&](Index first, Index last, const Options& each) {
    Index position = 0;
    for (Index i = 0; i < last; ++i) {
      const View& input = call.inputs[i];
      if (i >= first && input.count() > 0) {
        copy(slice(out, axis, position, input.shape[axis]), input, each, stores);
      }
      position += input.shape[axis];
    }
  };
  if (threads_for(traffic / inputs, options) < threads_for(traffic, options)) {
    parallel_for(inputs, traffic, options,
                 [&](Index first, Index last) { copy_inputs(first, last, on_one_thread(options)); });
  } else {
    copy_inputs(0, inputs, options);
  }
}

}  // namespace stridecheck::cpu
