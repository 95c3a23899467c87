#pragma once

#include "emu/analysis/usage.hpp"

namespace doppel::emu {

/// Runs one instruction on what is known, and notes in `usage` what it does with the inputs.
class UsageTracker {
 public:
  UsageTracker(UsageAnalysis& analysis, int depth, const std::map<Address, std::uint32_t>& popped,
               Frame& frame, Usage& usage)
      : analysis_(analysis),
        image_(analysis.image()),
        depth_(depth),
        popped_(popped),
        frame_(frame),
        usage_(usage) {}

  void run(const Instruction& instruction);

 private:
  // usage_tracker.cpp
  void compute(const Instruction& instruction);
  Value arithmetic(const Instruction& instruction, const Value& left, const Value& right) const;
  void track_results(const Instruction& instruction);
  Value address_of(const Operand& operand);
  Value load(const Instruction& instruction, const Operand& operand);
  void store(const Operand& operand, const Value& value);
  void push(const StackWord& slot);
  StackWord pop();
  void set_esp(const Value& value);
  void note(InputId id, const ParameterUse& use);
  void use(const Value& value, const ParameterUse& how);
  void dereference(const Value& address, std::uint32_t size, bool written);
  void note_member(const Value& address, const Member& member);

  // usage_tracker_calls.cpp
  void call(const Instruction& instruction);
  void call_function(const Usage& callee);
  void call_unknown(const Instruction& instruction, const Import* import);
  void build_frame(const Import& import);
  void pass(const Value& value, const ParameterUse& how);
  void pass_list(std::uint32_t dword);
  [[nodiscard]] std::uint32_t outgoing_dwords() const;
  void leave(std::uint32_t popped);

  static inline const ParameterUse as_integer{.kind = ParameterUse::Kind::integer, .size = 4};

  UsageAnalysis& analysis_;
  const Image& image_;
  int depth_;
  const std::map<Address, std::uint32_t>& popped_;  ///< By the callee of each call.
  Frame& frame_;
  Usage& usage_;
};

}  // namespace doppel::emu
