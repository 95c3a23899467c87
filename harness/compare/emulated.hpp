#pragma once

#include <set>
#include <vector>

#include "emu/call/caller.hpp"
#include "emu/trace/data_flow.hpp"
#include "harness/compare/calls.hpp"

namespace doppel {

/// The addresses that a binding's names for code stand for in an image.
struct Wiring {
  /// Throws Error for a target that the image lacks. Points import slots at their stubs.
  Wiring(Stage& stage, const emu::Image& image);
  static Address entry_of(const Routine& routine, const emu::Image& image);

  Address entry;
  std::vector<Address> callees;  ///< For each of the routine's calls.
  std::vector<Address> forbidden;
  std::set<Address> stops;  ///< Where the routine's own code ends.
};

/// The original, run in the emulator.
class EmulatedOriginal final : public Side {
 public:
  EmulatedOriginal(Stage& stage, CallLog& calls, const Bridge& bridge, const emu::Image& image,
                   const Wiring& wiring, emu::Machine::Options options);

  void run(const Case& values, Outcome& outcome) override;
  /// With this garbage everywhere that the case does not set.
  void run_with(std::uint32_t garbage, Outcome& outcome);
  /// Runs a callee that is left original, for the port. False, with the outcome's problem, if it
  /// did not return. The stage keeps what it wrote.
  bool call_for_port(std::uint32_t callee, const Slot* arguments, Slot* result, Outcome& outcome);

  /// In the last trace: the step before which a differing value was there, and where it was.
  [[nodiscard]] std::pair<std::size_t, std::optional<emu::Place>> locate(
      const Difference& difference, const Outcome& outcome) const;

  [[nodiscard]] std::int64_t cost() const { return budget_ - caller.machine.budget; }

  emu::Caller caller;

 private:
  void run_case(std::uint32_t garbage, bool thorough, Outcome& outcome);
  void finish(const emu::Stop& first, const Bridge& bridge, Outcome& outcome);
  const emu::Stop* answer(const emu::Stop& stop, Outcome& outcome);
  void explain(const emu::Stop& stop, const Bridge& bridge, Outcome& outcome) const;

  Stage& stage_;
  CallLog& calls_;
  const Bridge& bridge_;
  const emu::Image& image_;
  const Wiring& wiring_;
  const Routine& routine_;
  emu::Trace* trace_;
  std::int64_t budget_;
  std::array<std::uint32_t, 61> garbage_cycle_{};
  std::uint32_t turn_ = 0;
  std::uint32_t garbage_ = 0;
  std::vector<std::uint32_t> words_;
  std::vector<Slot> slots_, result_, result_bytes_;
  std::vector<std::size_t> call_steps_;
};

}  // namespace doppel
