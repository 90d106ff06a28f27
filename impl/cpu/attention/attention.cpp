#include "stridecheck/impl/cpu/attention/attention_worker.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/lines/line_engine.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"

namespace stridecheck::cpu {
namespace {

/// With fewer, some threads would idle.
constexpr Index wanted_tasks = 16;

template <class T>
void plan_tasks(AttentionJob& job, const Tuning& tuning) {
  const AttentionShape& of = job.of;
  const AttentionKernels<T>& kernels = attention_kernels<T>(job.instruction_set, job.q.dtype);
  const Index key_heads = of.batch * of.key_heads;
  if (job.rows() <= std::max(kernels.tile_queries / 4, few_queries)) {
    job.method = AttentionJob::Method::few;
    job.tile_rows = few_queries;
    job.tiles_per_task = divide_up(job.rows(), few_queries);
    const Index keys = std::min(of.keys, of.queries + of.band_end - of.band_start);
    job.segments = std::max<Index>(std::min(wanted_tasks / key_heads, keys / (4 * tuning.product_depth)), 1);
    return;
  }
  job.tile_rows = kernels.tile_queries;
  // The queries and sums of a task stay in L2.
  const Index cached =
      tuning.tiles.cached_bytes / (job.tile_rows * (of.head_size + of.value_size + 1) * Index{sizeof(T)});
  const Index tiles = divide_up(job.rows(), job.tile_rows);
  job.tiles_per_task =
      std::clamp<Index>(std::min(cached, key_heads * tiles / wanted_tasks), 1, std::min<Index>(tiles, 8));
}

template <class T>
void attend(AttentionJob& job, const Options& options) {
  plan_tasks<T>(job, options.tuning);
  const AttentionShape& of = job.of;
  const Index key_heads = of.batch * of.key_heads;
  const Index each = job.row_tasks() * job.segments;
  const auto channels = static_cast<double>((of.head_size + of.value_size + 16) * Index{sizeof(T)});
  const double cost = channels * (static_cast<double>(of.batch * of.heads) *
                                      (of.band_area() / 4 + static_cast<double>(of.queries)) +
                                  static_cast<double>(key_heads * of.keys));
  std::vector<std::vector<T>> states(static_cast<std::size_t>(job.segments > 1 ? key_heads * each : 0));
  parallel_for(key_heads * each, static_cast<Index>(std::min<double>(cost, max_size)), options,
               [&](Index first, Index last) {
                 AttentionWorker<T> worker(job);
                 for (Index task = first; task < last; ++task) {
                   // Under a causal mask the last rows cost most, so they alternate with the first.
                   const Index turn = task % each / job.segments;
                   worker.begin(task / each, (turn % 2 == 0 ? job.row_tasks() - 1 - turn / 2 : turn / 2) *
                                                 job.task_rows());
                   worker.attend(task % job.segments);
                   if (job.segments == 1) worker.finish();
                   if (job.segments > 1)
                     states[task].assign(worker.state(), worker.state() + worker.state_size());
                 }
               });
  if (states.empty()) return;
  AttentionWorker<T> worker(job);
  for (Index key_head = 0; key_head < key_heads; ++key_head) {
    worker.begin(key_head, 0);
    for (Index segment = 0; segment < job.segments; ++segment)
      worker.merge(states[key_head * each + segment].data());
    worker.finish();
  }
}

}  // namespace

void attention(const Call& call, const Options& options) {
  std::optional<View> mask;
  if (call.inputs.size() > 3) mask = call.inputs[3];
  while (mask && mask->rank() < 4) mask = plan::with_unit_axis(*mask, 0);
  ContiguousLines contiguous(options);
  AttentionJob job{AttentionShape(call),
                   contiguous.input(call.inputs[0]),
                   contiguous.input(call.inputs[1]),
                   contiguous.input(call.inputs[2]),
                   contiguous.output(call.out),
                   mask ? &*mask : nullptr,
                   call.output_count() > 1 ? &call.output(1) : nullptr,
                   call.attributes.softcap,
                   options.instruction_set};
  (call.dtype() == DType::f64 ? attend<double> : attend<float>)(job, options);
  contiguous.finish();
}

}  // namespace stridecheck::cpu
