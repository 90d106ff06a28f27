#include "stridecheck/impl/tensor/dlpack.hpp"

#include "stridecheck/core/abi_call.hpp"
#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/tensor/devices.hpp"

namespace stridecheck::tensor {
namespace {

struct Exported {
  Tensor tensor;
  View layout;  ///< A copy, since DLPack's pointers to it are not const.
  DLManagedTensor managed = {};
};

Device device_of(DLDevice device) {
  if (device.device_type == kDLCPU) return Device::cpu;
  if (device.device_type == kDLCUDA && device.device_id == gpu_number(Device::cuda)) return Device::cuda;
  if (device.device_type == kDLExtDev) return Device::cuda_sim;
  refuse("from_dlpack: device {} of type {} is neither the CPU nor the GPU in use", device.device_id,
         static_cast<int>(device.device_type));
}

}  // namespace

DLManagedTensor* to_dlpack(const Tensor& tensor) {
  synchronize(tensor.device());
  const DLDeviceType type =
      std::array{kDLCPU, kDLCUDA, kDLExtDev, kDLCPU}.at(static_cast<std::size_t>(tensor.device()));
  auto* exported = new Exported{tensor, tensor.as_view()};
  View& layout = exported->layout;
  exported->managed = {{layout.data,
                        {type, gpu_number(tensor.device())},
                        layout.rank(),
                        stridecheck::to_dlpack(layout.dtype),
                        layout.shape.begin(),
                        layout.strides.begin(),
                        0},
                       exported,
                       [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); }};
  return &exported->managed;
}

Tensor from_dlpack(DLManagedTensor* managed) {
  if (managed == nullptr) refuse("from_dlpack: the tensor is null");
  // Queued work must end before the producer gets the memory back.
  struct Owner {
    ~Owner() {
      try {
        synchronize(device);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the device's next call reports it.
      }
    }
    std::shared_ptr<DLManagedTensor> managed;
    Device device = Device::cpu;
  };
  const std::shared_ptr<DLManagedTensor> taken(managed, [](DLManagedTensor* self) {
    if (self->deleter != nullptr) self->deleter(self);
  });
  const DLTensor& from = managed->dl_tensor;
  const std::optional<DType> dtype = stridecheck::from_dlpack(from.dtype);
  if (!dtype) {
    refuse("from_dlpack: there is no dtype for type code {} with {} bits", from.dtype.code, from.dtype.bits);
  }
  if (from.ndim < 0 || from.ndim > max_rank) {
    refuse("from_dlpack: the rank is {}, but must be 0 to {}", from.ndim, max_rank);
  }
  const Dims shape(from.shape, from.shape + from.ndim);
  if (const char* fault = shape_fault(shape)) {
    refuse("from_dlpack: shape {} {}", stridecheck::to_string(shape), fault);
  }
  const Dims strides =
      from.strides != nullptr ? Dims(from.strides, from.strides + from.ndim) : row_major_strides(shape);
  const auto owner = std::make_shared<Owner>();
  owner->managed = taken;
  owner->device = device_of(from.device);
  return {
      {static_cast<std::byte*>(from.data) + from.byte_offset, *dtype, shape, strides}, owner->device, owner};
}

}  // namespace stridecheck::tensor
