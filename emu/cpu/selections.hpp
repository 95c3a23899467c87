#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "emu/cpu/edges.hpp"
#include "emu/cpu/engine.hpp"

namespace doppel::emu {

/// Watches the instructions that choose without a branch (`Instruction::selects`), and counts their
/// outcomes among the edges. Each has a hook until both of its outcomes are accepted.
class Selections {
 public:
  Selections(Engine& engine, Edges& edges, std::uint8_t* const& counters)
      : engine_(engine), edges_(edges), counters_(counters) {}

  /// Counts the outcome that a selection is about to have.
  void count(Address address, Condition condition, std::uint32_t eflags);

  /// Asks for a hook on a selection in the block that starts at `block`.
  void watch(const Instruction& instruction, Address block);
  /// Gives up the hooks that had nothing left to find at the previous call. The delay lets a fuzzer
  /// see the counter of the outcome that came last, and run that case again.
  void retire_finished();
  void ignore(Address address);
  /// For changed code, in which selections have to be found again.
  void forget_all();

  [[nodiscard]] bool hooks_are_stale() const { return stale_; }
  /// The engine must not be running, and must translate its code again afterwards.
  void update_hooks();

 private:
  struct Watch {
    Selections* owner = nullptr;
    Address address;
    Condition condition{};
    Address from;         ///< Where the hook should start. Null if there should be none.
    Address hooked_from;  ///< Where it does start.
    uc_hook hook = 0;
    bool finished = false;
  };

  static void on_instruction(uc_engine*, std::uint64_t address, std::uint32_t, void* data);
  void unwatch(Watch& watch);

  Engine& engine_;
  Edges& edges_;
  std::uint8_t* const& counters_;
  std::map<Address, Watch> watches_;
  std::set<Address> ignored_;
  bool stale_ = false;
};

}  // namespace doppel::emu
