#pragma once

#include "harness/invent/side.hpp"

namespace doppel::diff {

/// Works out which of EAX and EDX are a function's result: from its symbol, from what its callers
/// use, and from what its runs leave there for no purpose of their own.
class ResultType {
 public:
  /// The bits of each register that are surely the result, and those that may be.
  struct Reading {
    std::uint32_t eax = 0, maybe_eax = 0, edx = 0, maybe_edx = 0;
    bool may_lack_real = false;  ///< That only one build leaves a value in ST(0) may be no mistake.
  };

  ResultType(const Pairing& pairing, PairId function);

  /// Takes in the last run of each side, both of which have returned.
  Reading read(const Both<InventedSide*>& sides);

 private:
  const Pairing& pairing_;
  std::optional<std::uint32_t> declared_;
  emu::CallerUse callers_;  ///< The original's.
  bool is_ignored_ = false, is_local_ = false;
  bool is_set_for_caller_ = false, is_left_unset_ = false, is_ever_garbage_ = false;
  std::uint32_t width_ = 4;
};

}  // namespace doppel::diff
