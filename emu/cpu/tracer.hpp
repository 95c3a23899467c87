#pragma once

#include "emu/cpu/engine.hpp"
#include "emu/trace/trace.hpp"

namespace doppel::emu {

/// Appends an engine's steps to a trace, each with the memory that it accesses.
class Tracer {
 public:
  Tracer(Trace& trace, Engine& engine, const Memory& memory);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  /// Called before every instruction; with null if it is doppel's own, and so no step. `replaced`
  /// says that the host does its work, and that the engine runs NOPs in its place.
  void begin_step(const Instruction* instruction, bool replaced);
  /// Whether the engine is at one of those NOPs, other than the first.
  [[nodiscard]] bool is_filler(Address address) const { return filler_.contains(address); }

 private:
  static void on_access(uc_engine*, uc_mem_type type, std::uint64_t at, int size,
                        std::int64_t written, void* data);

  Trace& trace_;
  const Engine& engine_;
  const Memory& memory_;
  AddressRange filler_;
  bool in_step_ = false;
};

}  // namespace doppel::emu
