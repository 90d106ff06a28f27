#include "stridecheck/conformance/fuzz/properties.hpp"

#include <deque>
#include <set>

#include "stridecheck/conformance/generate/generator.hpp"
#include "stridecheck/conformance/judge/placement.hpp"
#include "stridecheck/core/abi_call.hpp"
#include "stridecheck/core/case_line.hpp"
#include "stridecheck/core/validate.hpp"
#include "stridecheck/core/work.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::fuzz {
namespace {

constexpr Index small = 2000;

void require(bool condition, std::string_view property, std::string_view subject) {
  if (!condition) throw std::logic_error(fmt::format("{}: {}", property, subject));
}

void require_reads_back(const Case& steps) {
  const std::string line = to_line(steps);
  try {
    const Case again = parse_case(line).steps;
    require(to_line(again) == line, "it prints differently the second time", line);
    for (std::size_t s = 0; s < steps.size(); ++s) {
      for (std::size_t i = 0; i < steps[s].operand_count(); ++i) {
        const Operand& a = steps[s].operand(i);
        const Operand& b = again.at(s).operand(i);
        require(a.shape == b.shape && a.strides == b.strides && a.offset == b.offset && a.dtype == b.dtype,
                "an operand changed", line);
        require(i > 8 || shares_storage(steps[s], i) == shares_storage(again[s], i), "sharing changed", line);
      }
    }
  } catch (const InputError& error) {
    require(false, error.what(), line);
  }
}

/// Makes an ScCall of bytes. Most choices are plausible, so that validation is reached.
class CallMaker {
 public:
  explicit CallMaker(std::string_view bytes) : bytes_(bytes) {
    const Op& op = op_table[next() % op_table.size()];
    dtype_ = to_dlpack(all_dtypes[next() % all_dtypes.size()]);
    for (int rank = next() % 4; rank > 0; --rank) usual_shape_.push_back(next() % 4);
    for (const OperandSpec& input : op.signature->inputs) {
      for (int count = input.arity == Arity::one && !rarely() ? 1 : next() % 3; count > 0; --count) {
        add_operand(input.name);
      }
    }
    const std::size_t input_count = operands_.size();
    for (const OperandSpec& output : op.signature->outputs) {
      if (output.arity == Arity::one ? !rarely() : next() % 2 == 0) add_operand(output.name);
    }
    if (rarely()) add_operand("out");
    for (const AttributeSpec& spec : op.signature->attributes) {
      if (spec.required != rarely()) add_attribute(spec);
    }
    call = {rarely() ? nullptr : op.name.data(),
            operands_.data(),
            input_count,
            operands_.data() + input_count,
            operands_.size() - input_count,
            attributes_.data(),
            attributes_.size(),
            1,
            nullptr,
            0,
            dtype_,
            dtype_};
    if (rarely()) call.inputs = nullptr;
    if (rarely()) call.outputs = nullptr;
    if (rarely()) call.attributes = nullptr;
  }

  ScCall call{};

 private:
  unsigned next() {
    if (bytes_.empty()) return 0;
    const auto byte = static_cast<unsigned char>(bytes_.front());
    bytes_.remove_prefix(1);
    return byte;
  }
  bool rarely() { return next() >= 250; }

  Index number() {
    const unsigned kind = next();
    if (kind < 224) return static_cast<Index>(kind % 12) - 3;
    const std::uint64_t near_power = (std::uint64_t{1} << next() % 64) + kind % 3 - 1;
    return static_cast<Index>(kind % 2 == 0 ? near_power : 0 - near_power);
  }

  Index* keep(std::vector<Index> numbers) {
    return rarely() ? nullptr : lists_.emplace_back(std::move(numbers)).data();
  }

  std::vector<Index> numbers(std::size_t count) {
    std::vector<Index> list;
    while (list.size() < count) list.push_back(number());
    return list;
  }

  void add_operand(std::string_view name) {
    const bool usual = next() < 200;
    const std::vector<Index> shape =
        usual ? std::vector(usual_shape_.begin(), usual_shape_.end()) : numbers(next() % 10);
    const Dims dense = row_major_strides(usual_shape_);
    const std::vector<Index> strides =
        usual && next() < 128 ? std::vector(dense.begin(), dense.end()) : numbers(shape.size());
    DLTensor tensor{this, {kDLCPU, 0}, static_cast<int>(shape.size()), dtype_, keep(shape), keep(strides), 0};
    if (rarely()) {
      tensor.dtype = {static_cast<std::uint8_t>(next() % 6), static_cast<std::uint8_t>(next()),
                      static_cast<std::uint16_t>(next() % 3)};
    }
    if (rarely()) tensor.ndim = -1;
    if (rarely()) tensor.byte_offset = 4;
    if (rarely()) tensor.data = nullptr;
    operands_.push_back(
        {rarely() ? std::array<const char*, 3>{nullptr, "x", ""}[next() % 3] : name.data(), tensor});
  }

  // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): the names are literals.
  void add_attribute(const AttributeSpec& spec) {
    // In the order of AttributeSpec::Place.
    const auto kinds = std::to_array<std::pair<ScAttributeKind, std::string_view>>(
        {{SC_INTEGER, ""},
         {SC_REAL, ""},
         {SC_INTEGER, ""},
         {SC_TEXT, op_table[next() % op_table.size()].name},
         {SC_TEXT, name_of(all_dtypes[next() % all_dtypes.size()])},
         {SC_TEXT, name_of(EpsOn::std)},
         {SC_LIST, ""},
         {SC_LIST, ""},
         {SC_TEXT, name_of(Causal::top_left)},
         {SC_TEXT, name_of(Pairs::interleaved)},
         {SC_REAL, ""},
         {SC_INTEGER, ""},
         {SC_INTEGER, ""}});
    static_assert(std::tuple_size_v<decltype(kinds)> == std::variant_size_v<AttributeSpec::Place>);
    const auto [kind, text] = kinds[spec.place.index()];
    const std::size_t size = next() < 200 ? static_cast<std::size_t>(usual_shape_.size()) : next() % 10;
    ScAttribute attribute{spec.name.data(), kind, number(), 0, text.data(), keep(numbers(size)), size};
    attribute.real = rarely() ? NAN : static_cast<double>(attribute.integer);
    if (rarely()) attribute.kind = static_cast<ScAttributeKind>(next() % 4);
    if (rarely()) attribute.text = nullptr;
    if (rarely()) attribute.name = nullptr;
    attributes_.push_back(attribute);
  }
  // NOLINTEND(bugprone-suspicious-stringview-data-usage)

  std::string_view bytes_;
  DLDataType dtype_{};
  Dims usual_shape_;
  std::deque<std::vector<Index>> lists_;
  std::vector<ScOperand> operands_;
  std::vector<ScAttribute> attributes_;
};

/// Each operand gets exactly the heap that it spans, so a sanitizer sees any access beyond.
void run_if_small(Call call) {
  std::vector<View> views;
  std::deque<std::vector<std::byte>> memory;
  for (std::size_t i = 0; i < call.inputs.size() + call.output_count(); ++i) {
    View& view = views.emplace_back(call.operand(i));
    const Reach reach = reach_of(view.shape, view.strides);
    if (reach.size() > small || view.count() > small) return;
    view.data = memory.emplace_back(reach.size() * view.element_bytes(), std::byte{1}).data() -
                reach.first * view.element_bytes();
  }
  call.inputs = std::span(views).first(call.inputs.size());
  call.out = views[call.inputs.size()];
  call.more_outputs = std::span(views).subspan(call.inputs.size() + 1);
  for (const View& output : std::span(views).subspan(call.inputs.size())) {
    std::set<Index> offsets;
    reference::for_each_index(output.shape, {}, [&](Index, const Dims& index) {
      require(offsets.insert(reference::offset_of(output.strides, index)).second, "an output overlaps itself",
              to_string(output.strides));
    });
  }
  reference::run(call);
}

}  // namespace

bool case_line(std::string_view bytes) {
  CaseLine line;
  try {
    line = parse_case(bytes);
  } catch (const InputError&) {
    return false;
  }
  require_reads_back(line.steps);
  require(to_line(parse_case(line.text).steps) == to_line(line.steps), "its tidied text means something else",
          line.text);
  try {
    const conformance::Placement placement(line.steps, conformance::Spacing::wide);
    for (const Step& step : line.steps) {
      require(moved_bytes(*BoundCall(step)) >= 0, "its bytes overflow", line.text);
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is too large, and was told so.
  }
  return true;
}

bool abi_call(std::string_view bytes) {
  const CallMaker made(bytes);
  try {
    validate(*DecodedCall(made.call));
    // An index out of range is found only now.
    run_if_small(*DecodedCall(made.call));
  } catch (const InputError&) {
    return false;
  }
  return true;
}

bool declaration(std::string_view bytes) {
  const std::size_t split = std::min(bytes.find(';'), bytes.size());
  const Op* op = nullptr;
  std::optional<conformance::Domain> domain;
  try {
    op = bytes.find('(') < split ? &define_op(bytes.substr(0, split)) : &op_named(bytes.substr(0, split));
    domain.emplace(*op, bytes.substr(std::min(split + 1, bytes.size())));
  } catch (const InputError&) {
    return false;
  }
  const conformance::Generator generator(*op, op->takes(DType::f32) ? DType::f32 : op->dtypes.members()[0],
                                         conformance::hash(0, bytes), &*domain);
  for (Index i = 0; i < 22; ++i) {
    const conformance::Generated made = generator.at(i);
    if (made.left_out_by != nullptr || made.steps.empty()) continue;
    require_reads_back(made.steps);
    require(domain->broken_by(made.steps) == nullptr, "it is outside the conditions", to_line(made.steps));
  }
  return true;
}

}  // namespace stridecheck::fuzz
