// A case may span tens of gigabytes and use a few pages of them. The driver's virtual memory backs only
// those. Its functions come through the runtime, so that nothing links the driver.
#include <cuda.h>

#include <map>
#include <memory>
#include <mutex>

#include "stridecheck/impl/cuda/platform.hpp"

namespace stridecheck::cuda::platform {
namespace {

/// Up to here, backing everything is cheaper than mapping pieces.
constexpr std::size_t most_dense_bytes = std::size_t{64} << 20;

template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault), name);
  if (function == nullptr || reinterpret_cast<Function>(function)(arguments...) != CUDA_SUCCESS) {
    throw std::runtime_error(fmt::format("{} failed", name));
  }
}

#define SC_DRIVER(name, ...) call_driver<decltype(&(name))>(#name, __VA_ARGS__)

class Reservation {
 public:
  Reservation() = default;
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() {
    try {
      for (const ScRange& piece : mapped_) {
        SC_DRIVER(cuMemUnmap, base_ + piece.first, piece.last - piece.first);
      }
      if (base_ != 0) SC_DRIVER(cuMemAddressFree, base_, bytes_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the context has died, and its memory
                                       // with it.
    }
  }

  void* reserve(std::size_t bytes, std::span<const ScRange> used) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    check(cudaGetDevice(&properties.location.id), "cudaGetDevice");
    check(cudaSetDevice(properties.location.id), "cudaSetDevice");
    std::size_t grain = 0;
    SC_DRIVER(cuMemGetAllocationGranularity, &grain, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    const auto rounded_up = [grain](std::size_t size) { return (size + grain - 1) / grain * grain; };
    bytes_ = rounded_up(bytes);
    SC_DRIVER(cuMemAddressReserve, &base_, bytes_, grain, CUdeviceptr{0}, 0ULL);

    // One piece for each stretch, so that no transfer has to cross from one to the next.
    std::vector<ScRange> pieces;
    for (const ScRange& range : used) {
      const std::size_t first = range.first / grain * grain;
      if (pieces.empty() || first > pieces.back().last) pieces.push_back({first, first});
      pieces.back().last = rounded_up(range.last);
    }
    for (const ScRange& piece : pieces) back(piece, properties);
    return reinterpret_cast<void*>(base_);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  void back(const ScRange& piece, const CUmemAllocationProp& properties) {
    const std::size_t size = piece.last - piece.first;
    CUmemGenericAllocationHandle handle = 0;
    SC_DRIVER(cuMemCreate, &handle, size, &properties, 0ULL);
    SC_DRIVER(cuMemMap, base_ + piece.first, size, std::size_t{0}, handle, 0ULL);
    mapped_.push_back(piece);
    // The memory lives on until it is unmapped.
    SC_DRIVER(cuMemRelease, handle);
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    SC_DRIVER(cuMemSetAccess, base_ + piece.first, size, &access, std::size_t{1});
  }

  CUdeviceptr base_ = 0;
  std::size_t bytes_ = 0;
  std::vector<ScRange> mapped_;
};

std::mutex mutex;
std::map<void*, std::unique_ptr<Reservation>> reservations;

}  // namespace

void* allocate_sparse(std::size_t bytes, std::span<const ScRange> used) {
  void* memory = nullptr;
  try {
    if (bytes > most_dense_bytes) {
      auto reservation = std::make_unique<Reservation>();
      memory = reservation->reserve(bytes, used);
      const std::scoped_lock lock(mutex);
      reservations.emplace(memory, std::move(reservation));
      return memory;
    }
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): not every device has virtual memory.
  }
  if (cudaMalloc(&memory, bytes) == cudaSuccess) return memory;
  static_cast<void>(cudaGetLastError());
  return nullptr;
}

void release(void* memory) {
  // A failure here is sticky, and the next call reports it.
  static_cast<void>(cudaDeviceSynchronize());
  const std::scoped_lock lock(mutex);
  if (reservations.erase(memory) == 0) static_cast<void>(cudaFree(memory));
}

}  // namespace stridecheck::cuda::platform
