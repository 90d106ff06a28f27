// A case file for --known. A line's comment may say how large its error was, and how many cases failed.
#pragma once

#include "stridecheck/cli/checked_backend.hpp"

namespace stridecheck::cli {

/// The selected cases of --known.
conformance::KnownFailures read_known_file(const Arguments& arguments);

std::string known_file_text(const Arguments& arguments, std::span<const CheckedBackend> backends);

}  // namespace stridecheck::cli
