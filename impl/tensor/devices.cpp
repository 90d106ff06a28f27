#include "stridecheck/impl/tensor/devices.hpp"

#include <list>
#include <mutex>

#include "stridecheck/core/backend.hpp"
#include "stridecheck/impl/cpu/cpu.hpp"

namespace stridecheck::tensor {
namespace {

/// Freeing device memory waits for the device, so recent blocks are kept. With one stream, a block can be
/// used again while work on its last contents is still queued.
class Gpu {
 public:
  explicit Gpu(Device device) : backend(std::string(name_of(device))) {}

  std::shared_ptr<void> allocate(Index bytes) {
    // A list, so that handing the block back allocates nothing and cannot fail.
    auto held = std::make_unique<Blocks>();
    take(round_up(std::max<Index>(bytes, 1), granule), *held);
    void* memory = held->front().memory.get();
    return {memory, [this, block = std::shared_ptr(std::move(held))](void*) { give_back(*block); }};
  }

  Backend backend;

 private:
  static constexpr Index granule = 256;
  static constexpr std::size_t most_blocks = 32;
  static constexpr Index most_bytes = Index{1} << 30;

  struct Block {
    std::shared_ptr<std::byte> memory;
    Index bytes;
  };
  using Blocks = std::list<Block>;

  void take(Index bytes, Blocks& taken) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = std::ranges::find(spare_, bytes, &Block::bytes); found != spare_.end()) {
      spare_bytes_ -= bytes;
      taken.splice(taken.end(), spare_, found);
      return;
    }
    while (taken.empty()) {
      try {
        taken.push_back({backend.device()->allocate(bytes), bytes});
      } catch (const BackendError& error) {
        if (error.status() != SC_UNSUPPORTED) throw;
        if (spare_.empty()) throw std::bad_alloc();
        spare_.clear();
        spare_bytes_ = 0;
      }
    }
  }

  void give_back(Blocks& block) noexcept {
    const std::scoped_lock lock(mutex_);
    spare_bytes_ += block.front().bytes;
    spare_.splice(spare_.begin(), block);
    for (; spare_.size() > most_blocks || spare_bytes_ > most_bytes; spare_.pop_back()) {
      spare_bytes_ -= spare_.back().bytes;
    }
  }

  std::mutex mutex_;
  Blocks spare_;
  Index spare_bytes_ = 0;
};

/// Never destroyed, since a static tensor may outlive anything.
template <Device Which>
Gpu& gpu() {
  static Gpu& made = *new Gpu(Which);
  return made;
}

Gpu& gpu(Device device) { return device == Device::cuda ? gpu<Device::cuda>() : gpu<Device::cuda_sim>(); }

const Backend& backend_of(Device device) {
  if (device != Device::reference) return gpu(device).backend;
  static const Backend& reference = *new Backend("reference");
  return reference;
}

}  // namespace

std::string_view name_of(Device device) {
  return std::array{"cpu", "cuda", "cuda-sim", "reference"}.at(static_cast<std::size_t>(device));
}

int gpu_number(Device device) { return is_host(device) ? 0 : gpu(device).backend.gpu_number(); }

std::shared_ptr<void> allocate(Device device, Index bytes) {
  if (!is_host(device)) return gpu(device).allocate(bytes);
  void* memory = std::aligned_alloc(
      cache_line_bytes, static_cast<std::size_t>(round_up(std::max<Index>(bytes, 1), cache_line_bytes)));
  if (memory == nullptr) throw std::bad_alloc();
  return {memory, std::free};
}

void execute(Device device, const Call& call) {
  if (device == Device::cpu) {
    cpu::run(call);
    return;
  }
  try {
    backend_of(device).run(backend_of(device).encode(call, 1));
  } catch (const BackendError& error) {
    if (error.status() == SC_INVALID) throw InputError(error.what());
    throw;
  }
}

void upload(Device device, void* to, const void* from, Index bytes) {
  gpu(device).backend.device()->upload(static_cast<std::byte*>(to), static_cast<const std::byte*>(from),
                                       bytes);
  synchronize(device);
}

void download(Device device, void* to, const void* from, Index bytes) {
  gpu(device).backend.device()->download(static_cast<std::byte*>(to), static_cast<const std::byte*>(from),
                                         bytes);
  synchronize(device);
}

void synchronize(Device device) {
  if (!is_host(device)) gpu(device).backend.synchronize();
}

}  // namespace stridecheck::tensor
