#pragma once

#include "emu/analysis/locals.hpp"
#include "harness/side/emulated.hpp"

namespace doppel {

/// Holds the signatures in a binding against the code that they describe, so that no argument and
/// no result goes uncompared because a declaration leaves it out.
class Signatures {
 public:
  /// Tells `calls` how far each callee is known to read through its pointers.
  Signatures(const World& world, CallLog& calls, const EmulatedSide& original, emu::Locals& locals);

  /// Why the run's calls are compared only in part; empty if they are compared whole.
  std::string omitted_argument(const TracedRun& run);
  /// Why it is not enough to compare the declared result. `has_effects` is about all runs so far.
  std::string omitted_result(bool has_effects);

 private:
  struct Callee {
    std::string omitted;  ///< What its code or its name shows to be missing.
    bool is_count_known = false;
  };

  Callee from_name(const emu::KnownFunction& function, std::size_t index);
  Callee from_code(Address address, std::size_t index);
  bool passes_more(const emu::Trace& trace, std::size_t step, const emu::CallLayout& layout);

  const World& world_;
  CallLog& calls_;
  const EmulatedSide& original_;
  emu::Locals& locals_;
  std::vector<Callee> callees_;
};

}  // namespace doppel
