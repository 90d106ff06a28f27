#include <unistd.h>

#include <cstring>

#include "stridecheck/cli/commands.hpp"

namespace stridecheck::cli {

Exit report(const Arguments& arguments) {
  std::vector<std::string> words{module_directory() / "plot", "--out=" + arguments.out, "--"};
  words.insert(words.end(), arguments.results.begin(), arguments.results.end());
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execv(pointers.front(), pointers.data());
  refuse("cannot start {}: {}", words.front(), std::strerror(errno));
}

}  // namespace stridecheck::cli
