#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "emu/cpu/machine.hpp"
#include "emu/windows/runtime.hpp"

namespace doppel::emu {

/// Runs a model where the machine has stopped for it: takes its arguments from the machine, and
/// puts its result there, as the real function's convention has them.
class ModelRunner {
 public:
  ModelRunner(Machine& machine, Memory& memory, const Arena& arena, Trace* trace)
      : machine_(machine), memory_(memory), arena_(arena), trace_(trace) {}

  /// Forgets the last run. `garbage` picks among the results of a model that is not sure.
  void begin(std::uint32_t garbage) {
    garbage_ = garbage;
    if (!waiting_.empty()) [[unlikely]] {
      waiting_.clear();
    }
  }

  /// Answers the call that has reached `entry`, and gives the address to go on from. Throws
  /// BadAccess, DivideError or Inexact.
  Address run(const RuntimeFunction& function, RuntimeVersion version, Address entry);

  /// In a trace, adds the step that stands for a callee which has neither code nor a model.
  void trace_stub(Address address);

  [[nodiscard]] std::uint32_t garbage() const { return garbage_; }

 private:
  /// A model such as `qsort`, while the guest's comparison function runs.
  struct Waiting {
    internal::Comparisons comparisons;
    Address callback;
    Address stack;  ///< ESP when the model was called.
  };

  [[nodiscard]] Address stack() const { return Address{machine_.get(Register::esp)}; }
  [[nodiscard]] std::uint32_t stack_word(Address address) const;
  RealArguments take_reals(const KnownFunction& known, const std::uint32_t* words);
  void give_real(const KnownFunction& known, const RealResult& result);
  void give_integer(const KnownFunction& known, std::uint64_t result);
  Address leave(const KnownFunction& known);
  Address go_on_comparing(const KnownFunction& known, Address entry);
  Address build_frame(const RuntimeCall& call);
  void trace_step(Address address, StateSet reads, StateSet writes);

  Machine& machine_;
  Memory& memory_;
  Arena arena_;
  Trace* trace_;
  std::vector<Waiting> waiting_;
  std::map<Address, Instruction> callee_steps_;
  std::uint32_t garbage_ = 0;
};

}  // namespace doppel::emu
