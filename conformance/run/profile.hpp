// What a backend says of itself. The checker learns it from a worker, and never loads the backend.
#pragma once

#include <map>

#include "stridecheck/conformance/generate/domain.hpp"
#include "stridecheck/conformance/run/backend_spec.hpp"

namespace stridecheck::conformance {

class Profile {
 public:
  /// Of a backend that this process has loaded.
  Profile(const Backend& backend) : Profile(backend.name(), fields_of(backend)) {}
  /// Makes the backend's custom ops known. Throws InputError for conditions that make no sense.
  Profile(BackendSpec backend, const std::vector<std::string>& fields);

  /// The form in which a worker sends it.
  static std::vector<std::string> fields_of(const Backend& backend);

  const std::string& name() const { return spec.name; }
  /// Its name, unless that is only a temporary file's.
  const std::string& label() const { return spec.is_callers() ? description : name(); }
  /// Marked if its device is emulated.
  std::string title() const { return label() + (declares(SC_EMULATED) ? " (emulated)" : ""); }
  bool declares(std::uint32_t flag) const { return (flags & flag) != 0; }
  /// Null where it lacks the op or dtype.
  const Domain* domain(const Op& op, DType dtype) const;
  /// Whether it has each op and dtype of the case.
  bool claims(const Case& steps) const;
  /// Why the case is not put to it, or nothing.
  std::string objection_to(const Case& steps) const;

  BackendSpec spec;
  std::string description;
  std::uint32_t flags = 0;
  bool on_device = false;
  bool is_exclusive = false;  ///< Its device may admit only one process at a time.
  std::vector<std::string> variants;

 private:
  std::map<std::pair<const Op*, DType>, std::shared_ptr<const Domain>> domains_;
};

}  // namespace stridecheck::conformance
