// To and from DLPack, with no copy unless the elements are read-only.
#pragma once

#include "stridecheck/core/plugin.h"
#include "stridecheck/impl/tensor/tensor.hpp"

#pragma GCC visibility push(default)
namespace stridecheck::tensor {

/// It keeps the elements alive until its deleter is called. The device's work is waited for first.
/// Memory of cuda_sim is kDLExtDev, since no real GPU can read it.
DLManagedTensor* to_dlpack(const Tensor& tensor);

/// Takes it over, also where it throws. Its producer must have finished writing it.
Tensor from_dlpack(DLManagedTensor* managed);

// These are inline, so that they exist wherever the caller's DLPack is 1.0 or later.
#ifdef DLPACK_MAJOR_VERSION

inline DLManagedTensorVersioned* to_dlpack_versioned(const Tensor& tensor) {
  auto versioned = std::make_unique<DLManagedTensorVersioned>();
  DLManagedTensor* plain = to_dlpack(tensor);
  versioned->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  versioned->dl_tensor = plain->dl_tensor;
  versioned->manager_ctx = plain;
  versioned->deleter = [](DLManagedTensorVersioned* self) {
    auto* held = static_cast<DLManagedTensor*>(self->manager_ctx);
    held->deleter(held);
    delete self;
  };
  return versioned.release();
}

/// A Tensor can always be written, so read-only elements are copied.
inline Tensor from_dlpack(DLManagedTensorVersioned* versioned) {
  if (versioned == nullptr) refuse("from_dlpack: the tensor is null");
  if (const std::uint32_t major = versioned->version.major; major != DLPACK_MAJOR_VERSION) {
    if (versioned->deleter != nullptr) versioned->deleter(versioned);
    refuse("from_dlpack: the tensor is of DLPack {}, but this is version {}", major, DLPACK_MAJOR_VERSION);
  }
  const bool is_read_only = (versioned->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  const Tensor shared =
      from_dlpack(new DLManagedTensor{versioned->dl_tensor, versioned, [](DLManagedTensor* self) {
                                        auto* held =
                                            static_cast<DLManagedTensorVersioned*>(self->manager_ctx);
                                        if (held->deleter != nullptr) held->deleter(held);
                                        delete self;
                                      }});
  return is_read_only ? shared.clone() : shared;
}

#endif

}  // namespace stridecheck::tensor
#pragma GCC visibility pop
