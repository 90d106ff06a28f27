#include "stridecheck/core/claims.hpp"

#include <set>

#include "stridecheck/core/abi_call.hpp"
#include "stridecheck/core/op_registry.hpp"

namespace stridecheck {
namespace {

class ClaimList {
 public:
  void add(const Op& op, DType dtype, std::optional<DType> second, const char* accepts) {
    const std::string conditions = accepts != nullptr ? accepts : "";
    if (op.has(attribute::to)) {
      const DTypes usual = is_of_abi_2(op) ? dtypes::of_abi_2 : op.signature->targets;
      if (!op.takes(dtype) || (second && !op.signature->targets.has(*second)))
        refuse("{} does not take {}, the dtype of one of its kernels", op.name,
               to_string(Typing{dtype, second.value_or(dtype)}));
      for (const DType target : (second ? DTypes{*second} : usual).members())
        add_cast(op, {dtype, target}, conditions);
      return;
    }
    const Typing typing = second ? Typing{dtype, *second} : op.usual_typing(dtype);
    if (!op.takes(typing))
      refuse("{} does not take {}, the dtype of one of its kernels", op.name, to_string(typing));
    if (!claims_.emplace(OpAndTyping{&op, typing}, conditions).second) refuse_twice(op, typing);
  }

  Claims finish() {
    for (const auto& [key, cast] : casts_) {
      std::string& conditions = claims_[key];
      for (const std::string& own : cast.conditions) conditions = joined_conditions(conditions, own);
      if (cast.targets == key.first->signature->targets) continue;
      std::string names;
      for (const DType target : cast.targets.members())
        names += fmt::format("{}{}", names.empty() ? "" : ",", name_of(target));
      conditions = joined_conditions(conditions, fmt::format("to in [{}]", names));
    }
    return std::move(claims_);
  }

 private:
  /// All the casts from one dtype share their cases, and so their conditions.
  struct Cast {
    DTypes targets;
    std::set<std::string> conditions;
  };

  [[noreturn]] static void refuse_twice(const Op& op, Typing typing) {
    refuse("it has two kernels for {} {}; choose between them in one", op.name, to_string(typing));
  }

  void add_cast(const Op& op, Typing pair, const std::string& conditions) {
    Cast& cast = casts_[{&op, pair.first}];
    if (cast.targets.has(pair.second)) refuse_twice(op, pair);
    cast.targets.add(pair.second);
    cast.conditions.insert(conditions);
  }

  Claims claims_;
  std::map<OpAndTyping, Cast> casts_;
};

DType kernel_dtype(const Op& op, DLDataType type) {
  if (const std::optional<DType> dtype = from_dlpack(type)) return *dtype;
  refuse("{} does not take the dtype of one of its kernels, DLPack's code {} with {} bits and {} lanes",
         op.name, type.code, type.bits, type.lanes);
}

}  // namespace

Claims claims_of(const ScBackend& abi) {
  ClaimList list;
  for (const ScKernel& kernel : std::span(abi.kernels, abi.kernels != nullptr ? abi.kernel_count : 0)) {
    const Op& op = op_named(kernel.op != nullptr ? kernel.op : "");
    list.add(op, kernel_dtype(op, kernel.dtype),
             kernel.second.bits != 0 ? std::optional(kernel_dtype(op, kernel.second)) : std::nullopt,
             kernel.accepts);
  }
  for (const Op& op : op_table) {
    if (abi.kernels != nullptr || !is_of_abi_2(op)) continue;
    const std::string name(op.name);
    for (const DType dtype : dtypes::of_abi_2.members()) {
      if (!op.takes(dtype) || abi.supports(abi.context, name.c_str(), to_dlpack(dtype)) == 0) continue;
      list.add(op, dtype, {},
               abi.accepts != nullptr ? abi.accepts(abi.context, name.c_str(), to_dlpack(dtype)) : nullptr);
    }
  }
  return list.finish();
}

std::string joined_conditions(const std::string& first, const std::string& second) {
  return fmt::format("{}{}{}", first, first.empty() || second.empty() ? "" : ", ", second);
}

}  // namespace stridecheck
