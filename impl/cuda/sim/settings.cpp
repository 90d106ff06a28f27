#include "settings.hpp"

#include <unistd.h>

#include <charconv>
#include <sstream>

#include "fault.hpp"
#include "guarded_pages.hpp"

namespace stridecheck::sim {
namespace {

template <class Number>
bool parse(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end();
}

bool take_word(std::string_view word, Settings& settings) {
  const std::string_view name = word.substr(0, word.find('='));
  const std::string_view value = word.substr(std::min(name.size() + 1, word.size()));
  if (name == "sm") return parse(value, settings.architecture);
  if (name == "built_for") return parse(value, settings.oldest_code);
  if (name == "driver") return parse(value, settings.driver_version);
  if (name == "memory") return parse(value, settings.memory_bytes);
  if (name == "exclusive" && !value.empty()) {
    settings.exclusive = value;
  } else if (word == "harsh") {
    settings.harsh = true;
  } else if (word == "no_virtual_memory") {
    settings.virtual_memory = false;
  } else if (word == "no_pools") {
    settings.pools = false;
  } else {
    return false;
  }
  return true;
}

}  // namespace

Settings Settings::from_environment() {
  Settings settings;
  // All of it may be touched at once, and the host must survive that.
  settings.memory_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) / 2 * page_bytes();
  const char* text = std::getenv("STRIDECHECK_EMULATOR");
  std::istringstream words(text != nullptr ? text : "");
  for (std::string word; words >> word;) {
    if (take_word(word, settings)) continue;
    throw Error(cudaErrorInvalidValue, "STRIDECHECK_EMULATOR has '" + word +
                                           "', but its words are harsh, exclusive=FILE, memory=BYTES, sm=N, "
                                           "built_for=N, driver=N, no_pools and no_virtual_memory");
  }
  return settings;
}

}  // namespace stridecheck::sim
