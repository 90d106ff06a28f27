#include "stridecheck/conformance/judge/npy_dump.hpp"

#include <fstream>

#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::conformance {
namespace {

using reference::Bits;

class NpyFile {
 public:
  NpyFile(const CaseMemory& memory, std::size_t operand, std::string_view suffix,
          const std::filesystem::path& folder)
      : operand_(memory.step().operand(operand)),
        stored_(operand_.dtype == DType::f16 ? DType::f16 : compute_type(operand_.dtype)),
        data_(static_cast<std::size_t>(volume(operand_.shape) * bytes_of(stored_))) {
    std::string name = memory.step().operand_name(operand);
    std::erase_if(name, [](char c) { return c == '[' || c == ']'; });
    const bool numbered = memory.placement().steps().size() > 1;
    path_ =
        folder / fmt::format("{}{}{}.npy", numbered ? fmt::format("call{}.", memory.step_number() + 1) : "",
                             name, suffix);
  }

  void set(Index position, Bits bits) {
    reference::store_bits(data_.data() + position * bytes_of(stored_), stored_,
                          stored_ == operand_.dtype
                              ? bits
                              : reference::float_bits(stored_, reference::float_value(operand_.dtype, bits)));
  }

  void save() const {
    std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{})}}",
                                     row_of(stored_).array_name.front(), bytes_of(stored_),
                                     comma_separated(operand_.shape), operand_.shape.size() == 1 ? "," : "");
    constexpr Index preamble_bytes = 10;
    header.resize(
        static_cast<std::size_t>(round_up(preamble_bytes + std::ssize(header) + 1, 64) - preamble_bytes - 1),
        ' ');
    header += '\n';
    std::ofstream file(path_, std::ios::binary);
    file << "\x93NUMPY\x01" << '\0' << static_cast<char>(header.size() % 256)
         << static_cast<char>(header.size() / 256) << header;
    file.write(reinterpret_cast<const char*>(data_.data()), std::ssize(data_));
    file.close();
    if (!file) refuse("cannot write {}: {}", path_.string(), std::strerror(errno));
  }

 private:
  const Operand& operand_;
  DType stored_;
  std::vector<std::byte> data_;
  std::filesystem::path path_;
};

}  // namespace

void dump_question(const CaseMemory& memory, const std::filesystem::path& folder) {
  const BoundCall call = memory.call_on(memory.given());
  const std::size_t inputs = call->inputs.size();
  for (std::size_t i = 0; i < call->operand_count(); ++i) {
    if (!is_read(*call->op, call->spec(i), call->attributes)) continue;
    NpyFile file(memory, i, i < inputs ? "" : ".before", folder);
    const View& view = call->operand(i);
    reference::for_each_index(view.shape, {}, [&](Index position, const Dims& index) {
      file.set(position, reference::bits_at(view, index));
    });
    file.save();
  }
  for (std::size_t i = 0; i < call->output_count(); ++i) {
    NpyFile file(memory, inputs + i, ".expected", folder);
    const auto keep = [&](Index position, const reference::Expected& expected) {
      file.set(position, expected.answer(call->output(i).dtype));
    };
    reference::evaluate(*call, {SC_CANONICAL}, keep, {}, {i});
    file.save();
  }
}

void dump_answer(const CaseMemory& memory, std::size_t output, Result result,
                 const std::filesystem::path& folder) {
  const Operand& out = memory.step().outputs[output];
  NpyFile file(memory, memory.step().inputs.size() + output, "", folder);
  for (Index i = 0; i < volume(out.shape); ++i) {
    file.set(i, reference::load_bits(result.data() + i * bytes_of(out.dtype), out.dtype));
  }
  file.save();
}

}  // namespace stridecheck::conformance
