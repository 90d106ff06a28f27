// How a backend is named, and how that name is loaded.
#pragma once

#include <functional>

#include "stridecheck/core/backend.hpp"

namespace stridecheck::conformance {

inline constexpr std::array<std::string_view, 2> python_peers{"numpy", "torch"};

struct BackendSpec {
  BackendSpec(std::string backend) : name(std::move(backend)) {}
  BackendSpec(const char* backend) : name(backend) {}

  /// The functions that were given to the Python package. Its name is a temporary one.
  bool is_callers() const { return name.ends_with(".functions"); }
  /// That, a built-in Python peer, or file.py:object.
  bool is_python() const;
  bool is_built_in() const { return name.find_first_of("/.") == std::string::npos; }
  /// Its name, and the options that replay needs, as words of a command line.
  std::vector<std::string> words() const;

  std::string name;
  std::string accepts;                   ///< Conditions beyond its own.
  std::vector<std::string> accepts_for;  ///< The ops that they are for, or none for all.
  Index allowed_ulp = 0;
  /// For a bare Python function: pairs of words such as --framework torch.
  std::vector<std::string> options;
};

/// Set in a Python process. It throws InputError for a backend that it cannot make.
using PythonLoader = std::function<const ScBackend&(const BackendSpec&)>;
PythonLoader& python_loader();

/// Into this process.
Backend load_backend(const BackendSpec& spec);
/// It also starts the backend's device, so that one which cannot be had is an error now, and no verdict
/// later.
Backend load_ready_backend(const BackendSpec& spec);

/// A command that runs Python where it can import stridecheck.
std::string python_launcher();

}  // namespace stridecheck::conformance
