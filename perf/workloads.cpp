#include "stridecheck/perf/workloads.hpp"

#include <cctype>
#include <charconv>

#include "stridecheck/core/backend.hpp"

namespace stridecheck::perf {
namespace {

struct Sweep {
  std::string_view title;
  std::string_view line;  ///< {0} is the side.
  Index largest_side = 4608;
};

constexpr std::array sweeps{
    Sweep{"add, dense", "add f32 a=[{0},{0}] b=[{0},{0}]"},
    Sweep{"add_mul, b transposed", "add_mul f32 out=[{0},{0}] a=[{0},{0}] b=[{0},{0}]:[1,{0}]"},
    Sweep{"transpose", "permute f32 x=[{0},{0}] order=1,0"},
    Sweep{"gelu_tanh, dense", "gelu_tanh f32 x=[{0},{0}]"},
    Sweep{"sum over the outer axis", "sum f32 x=[{0},{0}] axes=0"},
    Sweep{"softmax", "softmax f32 x=[{0},{0}]"},
    Sweep{"layer_norm", "layer_norm f32 x=[{0},{0}] weight=[{0}] bias=[{0}]"},
    Sweep{"matmul", "matmul f32 a=[{0},{0}] b=[{0},{0}]", 1152},
};

struct Layout {
  std::string_view title;
  std::string_view operands;  ///< {0} is the shape, {1} the side, and {2} twice that.
};

constexpr std::array fused_layouts{
    Layout{"dense", "out={0} a={0} b={0}"},
    Layout{"b transposed", "out={0} a={0} b={0}:[1,{1}]"},
    Layout{"out transposed", "out={0}:[1,{1}] a={0} b={0}"},
    Layout{"b a row", "out={0} a={0} b=[{1}]"},
    Layout{"b a column", "out={0} a={0} b=[{1},1]"},
    Layout{"b reversed", "out={0} a={0} b={0}:[{1},-1]"},
    Layout{"b stepped", "out={0} a={0} b={0}:[{2},2]"},
    Layout{"out stepped", "out={0}:[{2},2] a={0} b={0}"},
};

}  // namespace

std::optional<Index> calls_of(const CaseLine& line) {
  std::string rest = line.comment;
  std::erase_if(rest, [](unsigned char letter) { return std::isspace(letter) != 0; });
  constexpr std::string_view label = "#calls:";
  if (!rest.starts_with(label)) return std::nullopt;
  Index count = 0;
  const char* const end = std::from_chars(rest.data() + label.size(), rest.data() + rest.size(), count).ptr;
  return count > 0 && *end == 0 ? std::optional(count) : std::nullopt;
}

Workload read_workload(const std::filesystem::path& path) {
  Workload workload{path.stem(), read_case_file(path)};
  for (const CaseLine& line : workload.cases) {
    if (line.steps.size() > 1) {
      refuse("{}: a benchmark is one call, but this line has {}", line.origin, line.steps.size());
    }
  }
  return workload;
}

std::vector<Workload> built_in_workloads() {
  std::vector<Workload> workloads;
  for (const std::filesystem::path& file : case_files_in(module_directory() / "workloads")) {
    workloads.push_back(read_workload(file));
  }
  return workloads;
}

std::vector<Workload> size_sweeps() {
  std::vector<Workload> workloads;
  for (const Sweep& sweep : sweeps) {
    workloads.push_back({fmt::format("sweep: {}", sweep.title), {}});
    // Not powers of two, which are a transpose's worst case and so flatter a tiled kernel.
    for (Index side = 36; side <= sweep.largest_side; side *= 2) {
      workloads.back().cases.push_back(parse_case(fmt::format(fmt::runtime(sweep.line), side)));
    }
  }
  return workloads;
}

std::vector<Workload> layout_grid() {
  constexpr Index side = 2000;
  std::vector<Workload> workloads;
  for (const Layout& layout : fused_layouts) {
    const std::string operands =
        fmt::format(fmt::runtime(layout.operands), to_string({side, side}), side, 2 * side);
    workloads.push_back({fmt::format("layout: {}", layout.title), {}});
    for (const Op& op : op_table) {
      if (op.outer) workloads.back().cases.push_back(parse_case(fmt::format("{} f32 {}", op.name, operands)));
    }
  }
  return workloads;
}

Workload thread_sweep() {
  Workload workload{"threads", {}};
  for (const Sweep& sweep : sweeps) {
    workload.cases.push_back(parse_case(fmt::format(fmt::runtime(sweep.line), sweep.largest_side * 2 / 3)));
  }
  return workload;
}

}  // namespace stridecheck::perf
