#include "stridecheck/formats/op_json.hpp"

#include "stridecheck/conformance/judge/compare.hpp"
#include "stridecheck/core/case_line.hpp"
#include "stridecheck/formats/json.hpp"

namespace stridecheck {

NLOHMANN_JSON_SERIALIZE_ENUM(Arity,
                             {{Arity::one, "one"}, {Arity::optional, "optional"}, {Arity::many, "many"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Access, {{Access::in, "in"},
                                      {Access::scratch, "scratch"},
                                      {Access::out, "out"},
                                      {Access::inout, "inout"}})

namespace formats {
namespace {

/// What Python makes of an attribute's value.
template <class Value>
const char* kind_name(const Value& /*value*/) {
  if (std::is_same_v<Value, Index> || std::is_same_v<Value, std::optional<Index>>) return "integer";
  if (std::is_same_v<Value, double> || std::is_same_v<Value, std::optional<double>>) return "real";
  if (std::is_same_v<Value, Scalar>) return "scalar";
  if (std::is_same_v<Value, bool>) return "bool";
  if (std::is_same_v<Value, DType>) return "dtype";
  return std::is_same_v<Value, Dims> || std::is_same_v<Value, std::optional<Dims>> ? "list" : "text";
}

Json names_in(DTypes set) {
  Json names = Json::array();
  for (const DType dtype : set.members()) names.push_back(name_of(dtype));
  return names;
}

Json signature_json(const Op& op) {
  const Family family = op.family();
  Json entry{
      {"name", op.name},
      {"operands", Json::array()},
      {"attributes", Json::array()},
      {"typings", Json::array()},
      {"usual_typings", Json::array()},
      {"is_reserved", is_of_abi_2(op)},
      {"out_gives_shape", op.signature->broadcasts_to_out},
      {"scale_of_out", op.has(attribute::beta) ? Json(attribute::beta.name) : Json()},
      {"reduced_axes", op.has(attribute::axes) ? Json(attribute::axes.name) : Json()},
      {"may_return_view", family == Family::permute || family == Family::reshape || family == Family::cast}};
  for (const OperandSpec* spec : op.signature->operands()) {
    entry["operands"].push_back({{"name", spec->name}, {"arity", spec->arity}, {"access", spec->access}});
  }
  const Attributes defaults = default_attributes(op);
  for (const AttributeSpec& spec : op.signature->attributes) {
    entry["attributes"].push_back(
        {{"name", spec.name},
         {"kind", spec.visit(defaults, [](const auto& value) { return kind_name(value); })},
         {"default", spec.required ? Json() : Json(attribute_text(defaults, spec))}});
  }
  for (const Typing typing : op.typings()) {
    for (const DType second : op.kernel_seconds(typing).members()) {
      const Json pair = Json::array({name_of(typing.first), name_of(second)});
      entry["typings"].push_back(pair);
      const bool is_usual = family != Family::cast || dtypes::of_abi_2.has(second);
      if (is_usual && typing == op.usual_typing(typing.first)) entry["usual_typings"].push_back(pair);
    }
  }
  return entry;
}

}  // namespace

std::string op_json(const Op& op) { return signature_json(op).dump(); }

std::string tables_json() {
  Json all{{"groups", {{"floats", names_in(dtypes::floats)}, {"all", names_in(dtypes::of_abi_2)}}},
           {"declarations", {{"SC_ANY_OVERLAP", SC_ANY_OVERLAP}, {"SC_IN_PLACE", SC_IN_PLACE}}}};
  for (const DTypeRow& row : dtype_table) {
    Json entry{{"name", row.name},
               {"code", row.dlpack_code},
               {"bytes", row.bytes},
               {"array_name", row.array_name},
               {"is_float", is_float(row.dtype)}};
    if (is_float(row.dtype)) {
      const reference::FloatFormat format = reference::format_of(row.dtype);
      entry["unit_roundoff"] = format.unit_roundoff();
      entry["smallest_normal"] = format.smallest_normal();
      entry["largest"] = format.largest();
    }
    all["dtypes"].push_back(entry);
  }
  for (const conformance::Relaxation& relaxation : conformance::relaxations)
    all["declarations"][relaxation.name] = relaxation.flag;
  for (const Op& op : op_table) all["ops"].push_back(signature_json(op));
  return all.dump();
}

}  // namespace formats
}  // namespace stridecheck
