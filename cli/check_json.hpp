// The results of `check`. docs/results.md describes the format.
#pragma once

#include "stridecheck/cli/commands.hpp"

namespace stridecheck::cli {

std::string check_json(const Arguments& arguments, std::span<const Backend> backends,
                       std::span<const conformance::Results> results);

}  // namespace stridecheck::cli
