#pragma once

#include <stdexcept>

namespace doppel {

/// Bad usage or a bad input file. The message is one sentence that names the cause and, where
/// there is one, the fix. Commands print it and exit with 2.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace doppel
