#include "stridecheck/core/abi_call.hpp"

#include <cmath>

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/core/op_registry.hpp"

namespace stridecheck {
namespace {

/// Every name in the tables is a whole literal or std::string, so it ends in a null.
const char* c_string(std::string_view literal) { return literal.data(); }

void encode(Index value, ScAttribute& to) {
  to.kind = SC_INTEGER;
  to.integer = value;
  to.real = static_cast<double>(value);
}
void encode(bool value, ScAttribute& to) { encode(Index{value ? 1 : 0}, to); }
void encode(double value, ScAttribute& to) {
  to.kind = SC_REAL;
  to.real = value;
}
void encode(const Scalar& value, ScAttribute& to) {
  to.kind = value.is_integer() ? SC_INTEGER : SC_REAL;
  to.integer = value.integer();
  to.real = value.real();
}
template <class Named>
  requires std::is_enum_v<Named> || std::is_same_v<Named, Choice>
void encode(const Named& value, ScAttribute& to) {
  to.kind = SC_TEXT;
  to.text = c_string(name_of(value));
}
void encode(const Dims& value, ScAttribute& to) {
  to.kind = SC_LIST;
  to.list = value.begin();
  to.list_size = static_cast<std::size_t>(value.size());
}
template <class Value>
void encode(const std::optional<Value>& value, ScAttribute& to) {
  if (value) encode(*value, to);
}

void require_kind(const ScAttribute& from, bool matches, std::string_view kind) {
  if (!matches) refuse("attribute {} must be {}", from.name, kind);
}
std::string_view text_in(const ScAttribute& from) {
  require_kind(from, from.kind == SC_TEXT && from.text != nullptr, "text");
  return from.text;
}

void decode(const ScAttribute& from, Index& value) {
  require_kind(from, from.kind == SC_INTEGER, "an integer");
  value = from.integer;
}
void decode(const ScAttribute& from, Scalar& value) {
  require_kind(from, from.kind == SC_INTEGER || from.kind == SC_REAL, "a number");
  const bool negative_zero = from.integer == 0 && from.real == 0 && std::signbit(from.real);
  value = from.kind == SC_INTEGER && !negative_zero ? Scalar(from.integer) : Scalar(from.real);
}
void decode(const ScAttribute& from, double& value) {
  Scalar number;
  decode(from, number);
  value = number.real();
}
void decode(const ScAttribute& from, bool& value) {
  require_kind(from, from.kind == SC_INTEGER && (from.integer == 0 || from.integer == 1), "0 or 1");
  value = from.integer == 1;
}
void decode(const ScAttribute& from, Choice& value) {
  value.number =
      static_cast<std::size_t>(std::ranges::find(value.words, text_in(from)) - value.words.begin());
  require_kind(from, value.number < value.words.size(), "one of its words");
}
void decode(const ScAttribute& from, OpId& value) { value = built_in_op_named(text_in(from)); }
void decode(const ScAttribute& from, DType& value) { value = dtype_named(text_in(from)); }
template <Worded Enum>
void decode(const ScAttribute& from, Enum& value) {
  value = value_named<Enum>(text_in(from));
}
void decode(const ScAttribute& from, Dims& value) {
  const bool readable = from.list != nullptr || from.list_size == 0;
  require_kind(from, from.kind == SC_LIST && readable && from.list_size <= max_rank,
               "a list of at most 8 integers");
  value = Dims(from.list, from.list + from.list_size);
}
template <class Value>
void decode(const ScAttribute& from, std::optional<Value>& value) {
  decode(from, value.emplace());
}

void decode_attributes(std::span<const ScAttribute> given, Call& call) {
  const auto name_of = [](const ScAttribute& attribute) {
    return std::string_view(attribute.name != nullptr ? attribute.name : "");
  };
  for (const ScAttribute& attribute : given) {
    const AttributeSpec* spec = call.op->signature->find_attribute(name_of(attribute));
    if (spec == nullptr) refuse("there is no attribute '{}'", name_of(attribute));
    spec->visit(call.attributes, [&](auto& value) { decode(attribute, value); });
  }
  for (const AttributeSpec& spec : call.op->signature->attributes) {
    if (spec.required && std::ranges::count(given, spec.name, name_of) == 0)
      refuse("attribute {} is missing", spec.name);
  }
}

void decode_operand(const ScOperand& operand, View& view) {
  if (operand.name == nullptr) refuse("an operand has no name");
  const DLTensor& tensor = operand.tensor;
  const std::optional<DType> dtype = from_dlpack(tensor.dtype);
  if (!dtype) {
    refuse("{} has DLPack type code {} with {} bits", operand.name, tensor.dtype.code, tensor.dtype.bits);
  }
  if (tensor.ndim < 0 || tensor.ndim > max_rank) {
    refuse("{} has rank {}, but the rank must be 0 to {}", operand.name, tensor.ndim, max_rank);
  }
  if (tensor.ndim > 0 && (tensor.shape == nullptr || tensor.strides == nullptr)) {
    refuse("{} has a null shape or null strides", operand.name);
  }
  if (tensor.byte_offset != 0) {
    refuse("{} has byte_offset {}, but it must be 0", operand.name, tensor.byte_offset);
  }
  view.data = tensor.data;
  view.dtype = *dtype;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    view.shape.push_back(tensor.shape[axis]);
    view.strides.push_back(tensor.strides[axis]);
  }
}

}  // namespace

DLDataType to_dlpack(DType dtype) {
  return {row_of(dtype).dlpack_code, static_cast<std::uint8_t>(8 * bytes_of(dtype)), 1};
}

std::optional<DType> from_dlpack(DLDataType dtype) {
  // By code and bytes. Every operand of every call is looked up.
  static constexpr auto table = [] {
    std::array<std::array<std::optional<DType>, 9>, 16> all{};
    for (const DTypeRow& row : dtype_table) all.at(row.dlpack_code).at(row.bytes) = row.dtype;
    return all;
  }();
  if (dtype.lanes != 1 || dtype.code >= table.size() || dtype.bits % 8 != 0 || dtype.bits > 64)
    return std::nullopt;
  return table[dtype.code][dtype.bits / 8];
}

EncodedCall::EncodedCall(const Call& call, Typing kernel, DLDevice device, int threads, void* stream)
    : views_(call.inputs.begin(), call.inputs.end()), values_(call.attributes) {
  for (std::size_t i = 0; i < call.output_count(); ++i) views_.push_back(call.output(i));
  for (std::size_t i = 0; i < views_.size(); ++i) {
    View& view = views_[i];
    operands_.push_back({c_string(call.spec(i).name),
                         {view.data, device, view.rank(), to_dlpack(view.dtype), view.shape.begin(),
                          view.strides.begin(), 0}});
  }
  if (!values_.axes) {
    Dims& axes = values_.axes.emplace();
    for (int axis = 0; axis < views_.front().rank(); ++axis) axes.push_back(axis);
  }
  // An invalid call is passed on, for the backend to refuse.
  if (call.op->has(attribute::scale) && views_.front().rank() > 0) values_.scale = attention_scale(call);
  if (call.op->has(attribute::group) && views_.front().rank() > 0) values_.group = group_size(call);
  for (const AttributeSpec& spec : call.op->signature->attributes) {
    ScAttribute& attribute = attributes_.emplace_back();
    attribute.name = c_string(spec.name);
    spec.visit(values_, [&](const auto& value) { encode(value, attribute); });
  }
  abi_ = {c_string(call.op->name),
          operands_.data(),
          call.inputs.size(),
          &operands_[call.inputs.size()],
          call.output_count(),
          attributes_.data(),
          attributes_.size(),
          threads,
          stream,
          0,
          to_dlpack(kernel.first),
          to_dlpack(call.op->has(attribute::to) ? call.attributes.to : kernel.second)};
}

std::optional<std::size_t> EncodedCall::altered_operand(const Call& call) const {
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const View& original = call.operand(i);
    const View& view = views_[i];
    const DLTensor& tensor = operands_[i].tensor;
    const bool intact = view.shape == original.shape && view.strides == original.strides &&
                        tensor.data == original.data && tensor.ndim == original.rank() &&
                        tensor.shape == view.shape.begin() && tensor.strides == view.strides.begin() &&
                        from_dlpack(tensor.dtype) == original.dtype;
    if (!intact) return i;
  }
  return std::nullopt;
}

DecodedCall::DecodedCall(const ScCall& abi) : call_(op_named(abi.op != nullptr ? abi.op : ""), {}) {
  std::array<std::string_view, std::tuple_size_v<decltype(few_views_)>> few_names;
  std::vector<std::string_view> many_names;
  std::span<std::string_view> names;
  try {
    if (abi.outputs == nullptr || (abi.inputs == nullptr && abi.input_count > 0) ||
        (abi.attributes == nullptr && abi.attribute_count > 0)) {
      refuse("its outputs, inputs or attributes are null");
    }
    const std::span<const OperandSpec> outputs = call_.op->signature->outputs;
    if (abi.output_count == 0 ||
        (abi.output_count > 1 && outputs.size() == 1 && outputs[0].arity == Arity::one)) {
      refuse("expected {} output, but got {}", outputs.size(), abi.output_count);
    }
    const std::size_t count = abi.input_count + abi.output_count;
    const bool few = count <= few_names.size();
    if (!few) {
      many_names.resize(count);
      many_views_.resize(count);
    }
    names = {few ? few_names.data() : many_names.data(), count};
    const std::span views(few ? few_views_.data() : many_views_.data(), count);
    for (std::size_t i = 0; i < count; ++i) {
      const ScOperand& operand = i < abi.input_count ? abi.inputs[i] : abi.outputs[i - abi.input_count];
      decode_operand(operand, *new (&views[i]) View);
      names[i] = operand.name;
    }
    call_.inputs = views.first(abi.input_count);
    call_.out = views[abi.input_count];
    call_.more_outputs = views.subspan(abi.input_count + 1);
    decode_attributes({abi.attributes, abi.attribute_count}, call_);
  } catch (const InputError& error) {
    refuse("{}: {}", call_.op->name, error.what());
  }
  call_.omitted = omitted_operands(*call_.op, names);
}

}  // namespace stridecheck
