// A worker that times one build. Each build has a process of its own: in one process, two builds would
// share any library or Python module of the same name, and so could be timing the same code.
#pragma once

#include <span>

#include "stridecheck/conformance/run/serve.hpp"

namespace stridecheck::perf {

/// Makes a case the current one, in the prepared memory of this file.
std::string load_request(const std::string& file, const std::string& line);

/// Judges one more call of the current case, on what its memory now holds.
inline constexpr std::string_view verify_request = "verify";

/// For the time of one call of the current case. It starts on this core.
std::string sample_request(int core);

/// Takes the arguments of conformance::serve.
int serve_times(std::span<const std::string> arguments);

}  // namespace stridecheck::perf
