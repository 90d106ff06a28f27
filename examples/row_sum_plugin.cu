// A block for each row, warp shuffles, and one value a warp through shared memory: plain CUDA, but for
// the two spellings from plugin.cuh.
#include <stridecheck/core/plugin.cuh>
#include <stridecheck/core/plugin.hpp>

constexpr int threads = 128;

__device__ float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(0xFFFFFFFF, value, distance);
  return value;
}

__global__ void row_sum(const float* x, float* out, int64_t columns, int64_t row_stride, int64_t out_stride) {
  SC_SHARED(float, warp_totals, [threads / 32]);
  float total = 0;
  for (int64_t j = threadIdx.x; j < columns; j += threads) total += x[blockIdx.x * row_stride + j];
  total = warp_sum(total);
  if (threadIdx.x % 32 == 0) warp_totals[threadIdx.x / 32] = total;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  total = warp_sum(threadIdx.x < threads / 32 ? warp_totals[threadIdx.x] : 0);
  if (threadIdx.x == 0) out[blockIdx.x * out_stride] = total;
}

SC_PLUGIN(plugin) {
  plugin.runs_on_cuda();
  plugin.op<float>("sum", "rank == 2, axes == [1], x.inner_stride == 1",
                   [](const stridecheck::plugin::Call& call) {
                     const auto x = call.input<float>("x");
                     const auto out = call.output<float>();
                     if (x.shape[0] == 0) return;
                     SC_LAUNCH(row_sum, static_cast<unsigned>(x.shape[0]), threads, 0,
                               static_cast<cudaStream_t>(call.abi.stream))(x.data, out.data, x.shape[1],
                                                                           x.strides[0], out.strides[0]);
                     const cudaError_t status = cudaGetLastError();
                     if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
                   });
}
