// The fuzzer's properties on seeded changes of its first inputs. What it has found is among those.
#include "stridecheck/conformance/fuzz/properties.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "stridecheck/conformance/data/random.hpp"

namespace stridecheck::fuzz {
namespace {

using conformance::Random;

std::string changed(std::string text, const std::string& donor, Random& random) {
  for (int changes = random.below(3); changes >= 0; --changes) {
    const auto at = static_cast<std::size_t>(random.below(std::ssize(text) + 1));
    const auto length = static_cast<std::size_t>(random.below(3));
    const std::string piece =
        donor.substr(static_cast<std::size_t>(random.below(std::ssize(donor))), 1 + length);
    text.replace(at, length,
                 random.pick<std::string>(
                     {"", piece, piece, "0", "1", "-", "9223372036854775807", "4294967296", "\xff"}));
  }
  return text;
}

/// Returns how many of the changed inputs were accepted.
int try_changes(char kind, bool (*property)(std::string_view), int count) {
  std::vector<std::string> seeds;
  std::ifstream file(STRIDECHECK_SOURCE_DIR "/conformance/fuzz/seeds.txt");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kind)) seeds.push_back(line.substr(1));
  }
  for (const std::string& seed : seeds) EXPECT_NO_THROW(property(seed)) << seed;
  Random random(1);
  int accepted = 0;
  for (int i = 0; i < count; ++i) {
    const std::string& donor = seeds[random.below(std::ssize(seeds))];
    const std::string input = changed(seeds[random.below(std::ssize(seeds))], donor, random);
    EXPECT_NO_THROW(accepted += property(input) ? 1 : 0) << input;
  }
  return accepted;
}

TEST(Properties, OfCaseLines) { EXPECT_GT(try_changes('L', case_line, 30'000), 500); }

TEST(Properties, OfDeclarations) { EXPECT_GT(try_changes('D', declaration, 700), 10); }

TEST(Properties, OfCallsThroughTheInterface) {
  Random random(1);
  int accepted = 0;
  for (int i = 0; i < 30'000; ++i) {
    std::string bytes;
    while (bytes.size() < 160) bytes += static_cast<char>(random.next());
    EXPECT_NO_THROW(accepted += abi_call(bytes) ? 1 : 0) << i;
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace stridecheck::fuzz
