#include "stridecheck/conformance/run/backend_spec.hpp"

namespace stridecheck::conformance {

bool BackendSpec::is_python() const {
  return std::ranges::count(python_peers, name.substr(0, name.find(':'))) > 0 ||
         name.find(".py:") != std::string::npos || name.ends_with(".py") || is_callers();
}

std::vector<std::string> BackendSpec::words() const {
  std::vector<std::string> all{"--backend", name};
  for (std::size_t i = 0; i + 1 < options.size(); i += 2) {
    // The case line gives these two.
    if (options[i] != "--op" && options[i] != "--dtype") all.insert(all.end(), {options[i], options[i + 1]});
  }
  if (!accepts.empty()) all.insert(all.end(), {"--accepts", accepts});
  if (allowed_ulp > 0) all.insert(all.end(), {"--allow-ulp", std::to_string(allowed_ulp)});
  return all;
}

PythonLoader& python_loader() {
  static PythonLoader loader;
  return loader;
}

Backend load_backend(const BackendSpec& spec) {
  if (spec.is_python() && !python_loader()) {
    refuse("backend {}: it can be loaded only into a Python process", spec.name);
  }
  Backend backend = spec.is_python() ? Backend(spec.name, python_loader()(spec)) : Backend(spec.name);
  backend.allow_ulp(spec.allowed_ulp);
  return backend;
}

Backend load_ready_backend(const BackendSpec& spec) {
  Backend backend = load_backend(spec);
  try {
    backend.synchronize();
  } catch (const BackendError& error) {
    refuse("backend {}: {}", spec.is_callers() ? "in Python" : spec.name, error.what());
  }
  return backend;
}

std::string python_launcher() { return module_directory() / "run-python"; }

}  // namespace stridecheck::conformance
