// A tensor's elements, and its copies.
#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/tensor/devices.hpp"
#include "stridecheck/impl/tensor/make.hpp"

namespace stridecheck::tensor {
namespace {

void convert(Device device, const View& to, const View& from) {
  Call call(to.dtype == from.dtype ? OpId::copy : OpId::cast, to, {&from, 1});
  call.attributes.to = to.dtype;
  execute(device, call);
}

}  // namespace

Tensor::Tensor(const View& view, Device device, std::shared_ptr<void> owner)
    : Tensor(view, device, std::move(owner), Trusted{}) {
  if (const char* fault = layout_fault(view)) {
    refuse("a tensor with shape {} and strides {} {}", stridecheck::to_string(shape()),
           stridecheck::to_string(strides()), fault);
  }
  if (view.data == nullptr && size() > 0) {
    refuse("a tensor of shape {} has a null pointer", stridecheck::to_string(shape()));
  }
}

void Tensor::swap(Tensor& other) noexcept {
  std::swap(view_, other.view_);
  std::swap(device_, other.device_);
  owner_.swap(other.owner_);
}

bool Tensor::is_contiguous() const {
  const Dims dense = row_major_strides(shape());
  for (int axis = 0; axis < rank() && size() > 0; ++axis) {
    if (shape()[axis] > 1 && strides()[axis] != dense[axis]) return false;
  }
  return true;
}

Tensor Tensor::element(const Dims& index) const {
  bool inside = index.size() == rank();
  for (int axis = 0; inside && axis < rank(); ++axis) {
    inside = index[axis] >= -shape()[axis] && index[axis] < shape()[axis];
  }
  if (!inside) {
    throw std::out_of_range(fmt::format("index {} is outside shape {}", stridecheck::to_string(index),
                                        stridecheck::to_string(shape())));
  }
  Tensor found = *this;
  for (const Index entry : index) found = found[entry];
  return found;
}

void Tensor::read(const Dims& index, DType as, void* value) const {
  View source = element(index).view_;
  std::uint64_t fetched = 0;
  if (!is_host(device_)) {
    download(device_, &fetched, std::exchange(source.data, &fetched), source.element_bytes());
  }
  convert(Device::cpu, dense_view(value, as, {}), source);
}

void Tensor::read_all(DType as, void* values) const {
  if (!is_host(device_)) {
    refuse("to_vector: the tensor is on {}; bring it over with to(Device::cpu)", name_of(device_));
  }
  convert(Device::cpu, dense_view(values, as, shape()), view_);
}

void Tensor::set(const Dims& index, Number value) const { element(index).fill_(value); }

const Tensor& Tensor::fill_(Number value) const {
  Call call(OpId::fill, view_);
  call.attributes.value = value.value;
  execute(device_, call);
  return *this;
}

const Tensor& Tensor::copy_(const Tensor& source) const {
  if (source.device_ != device_) {
    refuse("copy: out is on {}, but x is on {}; move one with to()", name_of(device_),
           name_of(source.device_));
  }
  convert(device_, view_, source.dtype() == dtype() ? source.view_ : source.expand(shape()).view_);
  return *this;
}

Tensor Tensor::clone() const { return empty_like(*this).copy_(*this); }

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : clone(); }

Tensor Tensor::to(DType dtype) const {
  return dtype == this->dtype() ? *this : empty(shape(), dtype, device_).copy_(*this);
}

Tensor Tensor::to(Device device) const {
  if (device == device_) return *this;
  if (!is_host(device) && !is_host(device_)) return to(Device::cpu).to(device);
  Tensor target = empty(shape(), dtype(), device);
  const Index bytes = size() * view_.element_bytes();
  if (bytes == 0) return target;
  if (is_host(device) && is_host(device_)) {
    convert(Device::cpu, target.view_, view_);
  } else if (is_host(device)) {
    download(device_, target.data(), contiguous().data(), bytes);
  } else {
    upload(device, target.data(), contiguous().data(), bytes);
  }
  return target;
}

}  // namespace stridecheck::tensor
