#include "stridecheck/core/validate.hpp"

#include <bit>
#include <cmath>

#include "stridecheck/core/custom_op.hpp"
#include "stridecheck/core/overlap.hpp"

namespace stridecheck {
namespace {

[[noreturn]] void refuse_layout(const Call& call, std::string_view name, const View& view,
                                std::string_view fault) {
  refuse("{}: {} with shape {} and strides {} {}", call.op->name, name, to_string(view.shape),
         to_string(view.strides), fault);
}

void check_input_count(const Call& call) {
  const auto& specs = call.op->signature->inputs;
  if (!specs.empty() && specs.back().arity == Arity::many) {
    if (call.inputs.empty()) {
      refuse("{}: {} is empty, but needs one tensor or more", call.op->name, specs.back().name);
    }
    return;
  }
  int expected = specs.size();
  for (unsigned left = call.omitted; left != 0; left &= left - 1, --expected) {
    const int slot = std::countr_zero(left);
    if (slot >= specs.size() || specs[slot].arity != Arity::optional) {
      refuse("{}: an operand that is not optional is marked as omitted", call.op->name);
    }
  }
  if (std::ssize(call.inputs) != expected) {
    refuse("{}: expected {} inputs, but got {}", call.op->name, expected, call.inputs.size());
  }
}

void check_dtype(const Call& call, const Op& op) {
  if (!op.takes(call.dtype())) {
    refuse("{}: {} is {}, but {} takes only f16, bf16, f32 and f64", call.op->name, call.input_name(0),
           name_of(call.dtype()), op.name);
  }
}

void check_scalar(const Call& call, std::string_view name, const Scalar& scalar) {
  const DType dtype = call.dtype();
  if (is_float(dtype)) return;
  if (!scalar.is_integer() || scalar.integer() < lowest_integer(dtype) ||
      scalar.integer() > highest_integer(dtype)) {
    refuse("{}: {}={} does not fit {}, which holds the integers {} to {}", call.op->name, name, scalar.real(),
           name_of(dtype), lowest_integer(dtype), highest_integer(dtype));
  }
}

void check_formula(const Call& call) {
  const Op& outer = op_of(call.attributes.outer);
  const Op& inner = op_of(call.attributes.inner);
  if (outer.family() != Family::binary) {
    refuse("{}: outer={}, but it must be add, sub, mul or div", call.op->name, outer.name);
  }
  const bool unary = call.inputs.size() == 1;
  if (inner.family() != (unary ? Family::unary : Family::binary)) {
    refuse("{}: inner={}, but it must be {}", call.op->name, inner.name,
           unary ? "a unary op, such as neg" : "add, sub, mul or div");
  }
  check_dtype(call, inner);
}

void check_attributes(const Call& call) {
  for (const AttributeSpec& spec : call.op->signature->attributes) {
    if (const auto* field = std::get_if<Scalar Attributes::*>(&spec.field)) {
      check_scalar(call, spec.name, call.attributes.**field);
    }
  }
  if (call.op->family() == Family::fused && !call.op->outer) check_formula(call);
  const Attributes& attributes = call.attributes;
  if (call.op->family() == Family::norm && !(attributes.eps >= 0 && std::isfinite(attributes.eps))) {
    refuse("{}: eps={}, but it must be finite and not negative", call.op->name, attributes.eps);
  }
  if (call.op->family() == Family::reduction && attributes.correction < 0) {
    refuse("{}: correction={}, but it must not be negative", call.op->name, attributes.correction);
  }
  if (call.op->id == OpId::div_scalar && !is_float(call.dtype()) && call.attributes.value.integer() == 0) {
    refuse("div_scalar: value=0 would divide x of {} by zero", name_of(call.dtype()));
  }
}

bool broadcasts_to(const Dims& shape, const Dims& target) {
  const int first = target.size() - shape.size();
  if (first < 0) return false;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && shape[axis] != target[first + axis]) return false;
  }
  return true;
}

void check_out(const Call& call, const Dims& result) {
  const View& out = call.out;
  const DType dtype = result_dtype(*call.op, call.dtype(), call.attributes);
  if (out.dtype != dtype) {
    refuse("{}: out is {}, but the result is {}", call.op->name, name_of(out.dtype), name_of(dtype));
  }

  if (call.op->signature->broadcasts_to_out) {
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      if (!broadcasts_to(call.inputs[i].shape, out.shape)) {
        refuse("{}: {} of shape {} does not broadcast to out of shape {}", call.op->name, call.input_name(i),
               to_string(call.inputs[i].shape), to_string(out.shape));
      }
    }
  } else if (out.shape != result) {
    refuse("{}: out has shape {}, but the result has shape {}", call.op->name, to_string(out.shape),
           to_string(result));
  }
}

void check_input_dtype(const Call& call, std::size_t i) {
  if (call.inputs[i].dtype == call.dtype()) return;
  refuse("{}: {} is {}, but {} is {}", call.op->name, call.input_name(i), name_of(call.inputs[i].dtype),
         call.input_name(0), name_of(call.dtype()));
}

Dims result_shape(const Call& call) {
  check_dtype(call, *call.op);
  check_attributes(call);
  return call.op->signature->result_shape(call);
}

}  // namespace

const char* shape_fault(const Dims& shape) {
  Index count = 1;
  for (const Index extent : shape) {
    if (extent < 0) return "has a negative extent";
    if (__builtin_mul_overflow(count, std::max<Index>(extent, 1), &count) || count > max_size) {
      return "overflows: its extents multiply to more than 2^60";
    }
  }
  return nullptr;
}

const char* layout_fault(const View& view) {
  if (view.strides.size() != view.rank()) return "needs one stride for each axis";
  if (const char* fault = shape_fault(view.shape)) return fault;
  const Index most = max_size / view.element_bytes();
  Index span = 1;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const Index stride = view.strides[axis];
    Index distance = 0;
    if (stride < -most || stride > most ||
        __builtin_mul_overflow(std::abs(stride), std::max<Index>(view.shape[axis] - 1, 0), &distance) ||
        distance > most - span) {
      return "overflows: it spans more than 2^60 bytes";
    }
    span += distance;
  }
  return nullptr;
}

Dims infer_shape(const Call& call) {
  check_input_count(call);
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const View& input = call.inputs[i];
    if (const char* fault = layout_fault(input)) refuse_layout(call, call.input_name(i), input, fault);
    if (call.op->custom == nullptr) check_input_dtype(call, i);
  }
  const Dims result = result_shape(call);
  if (const char* fault = shape_fault(result)) {
    refuse("{}: out of shape {} {}", call.op->name, to_string(result), fault);
  }
  return result;
}

[[gnu::flatten]] void validate_fit(const Call& call) {
  check_input_count(call);
  for (std::size_t i = 1; i < call.inputs.size(); ++i) check_input_dtype(call, i);
  check_out(call, result_shape(call));
}

void validate_layouts(const Call& call) {
  const Dims result = infer_shape(call);
  if (call.op->custom != nullptr) call.op->custom->check(call);
  for (std::size_t i = 0; i < call.output_count(); ++i) {
    const View& out = call.output(i);
    const std::string_view name = output_name(*call.op, i);
    if (const char* fault = layout_fault(out)) refuse_layout(call, name, out, fault);
    if (call.op->custom == nullptr) check_out(call, result);
    const Overlap overlap = self_overlap(out.shape, out.strides);
    if (overlap == Overlap::yes) refuse_layout(call, name, out, "overlaps itself");
    if (overlap == Overlap::unknown) {
      refuse_layout(call, name, out, "is too tangled to prove that it never overlaps itself");
    }
  }
}

void validate(const Call& call) {
  validate_layouts(call);
  const auto lacks_data = [](const View& view) { return view.data == nullptr && view.count() > 0; };
  if (lacks_data(call.out)) refuse_layout(call, "out", call.out, "has a null data pointer");
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (lacks_data(call.inputs[i])) {
      refuse_layout(call, call.input_name(i), call.inputs[i], "has a null data pointer");
    }
  }
}

}  // namespace stridecheck
