#include "stridecheck/cli/commands.hpp"

namespace stridecheck::cli {

Exit report(const Arguments& arguments) {
  std::vector<std::string> words{module_directory() / "plot", "--out=" + arguments.out, "--"};
  words.insert(words.end(), arguments.results.begin(), arguments.results.end());
  become(std::move(words));
}

}  // namespace stridecheck::cli
