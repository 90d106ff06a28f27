// Makes one call of the CPU kernels from C++, for scripts/count-instructions to count.
#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/core/case_line.hpp"
#include "stridecheck/impl/cpu/cpu.hpp"

extern "C" [[gnu::noinline]] void counted_call(const stridecheck::Call& call) { stridecheck::cpu::run(call); }

int main(int argc, char** argv) {
  using namespace stridecheck;
  try {
    const Case steps = parse_case(argc == 2 ? argv[1] : "").steps;
    conformance::CaseMemory memory(steps, conformance::Spacing::compact);
    memory.prepare(0);
    const BoundCall call = memory.call_on(memory.working());
    // The first call of a process asks what the CPU has, and binds the C library's functions.
    cpu::run(*call);
    counted_call(*call);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
