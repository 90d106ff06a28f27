#include "stridecheck/cli/commands.hpp"

namespace stridecheck::cli {
namespace {

[[noreturn]] void hand_to_python(std::vector<std::string> options, const Arguments& arguments) {
  options.insert(options.begin(), module_directory() / "plot");
  options.emplace_back("--");
  options.insert(options.end(), arguments.results.begin(), arguments.results.end());
  become(std::move(options));
}

}  // namespace

Exit report(const Arguments& arguments) { hand_to_python({"--out=" + arguments.out}, arguments); }

Exit record(const Arguments& arguments) {
  hand_to_python({"--record=" + arguments.history, "--commit=" + arguments.commit}, arguments);
}

}  // namespace stridecheck::cli
