#pragma once

#include <stdexcept>

namespace stridecheck::sim {

/// What would be an error of the device. As on one, it makes every later call fail.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A NaN in every float type, and far from any small integer.
inline constexpr unsigned long long poison = 0x7FF97FF97FF97FF9;

}  // namespace stridecheck::sim
