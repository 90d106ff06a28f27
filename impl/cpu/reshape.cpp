#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/plan/boxes.hpp"

namespace stridecheck::cpu {
namespace {

/// Where neither side can take the other's shape, blocks of positions pass through a dense buffer.
void reshape_by_blocks(const View& out, const View& x, const Options& options) {
  const Index bytes = out.element_bytes();
  const Index block = std::max<Index>(options.tuning.tiles.cached_bytes / bytes, 1);
  const Index traffic = 2 * out.count() * bytes;
  const Options serial = on_one_thread(options);
  parallel_for(divide_up(out.count(), block), traffic, options, [&](Index first_block, Index last_block) {
    Scratch scratch;
    std::byte* buffer = scratch.take(block * bytes);
    for (Index first = first_block * block; first < last_block * block; first += block) {
      const Index last = std::min(first + block, out.count());
      const auto buffered = [&](const View& box, Index position) {
        return dense_view(buffer + (position - first) * bytes, box.dtype, box.shape);
      };
      plan::for_each_box(x, first, last, [&](const View& box, Index position) {
        copy(buffered(box, position), box, serial, Stores::cached);
      });
      plan::for_each_box(out, first, last, [&](const View& box, Index position) {
        copy(box, buffered(box, position), serial, stores_for(traffic, options));
      });
    }
  });
}

}  // namespace

void reshape(const View& out, const View& x, const Options& options) {
  if (const auto alike = plan::with_one_shape(out, x)) {
    copy(alike->first, alike->second, options);
  } else {
    reshape_by_blocks(plan::with_merged_axes(out), plan::with_merged_axes(x), options);
  }
}

}  // namespace stridecheck::cpu
