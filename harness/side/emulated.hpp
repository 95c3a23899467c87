#pragma once

#include <map>

#include "harness/side/runner.hpp"

namespace doppel {

/// A run, a step at a time.
struct TracedRun {
  emu::Trace trace;
  Outcome outcome;
  std::vector<std::size_t> call_steps;  ///< For each call in the outcome.
};

/// Code of an image, run in the emulator: at full speed, or traced.
class EmulatedSide final : public Side {
 public:
  /// What a traced run finds in the registers and on the stack, unless told otherwise.
  static constexpr std::uint32_t usual_garbage = 0xCCCCCCCC;

  /// Throws Error if the routine names code that the image lacks.
  EmulatedSide(World& world, CallLog& calls, const emu::Image& code, std::uint16_t fpu_control);

  void run(const Case&, Outcome& outcome) override { fast_.run(outcome); }
  [[nodiscard]] std::set<std::string> models_used() const override {
    return fast_.caller.models_used();
  }
  /// Runs the loaded case with this garbage in every register and all over the stack.
  void run_with(std::uint32_t garbage, Outcome& outcome) { fast_.run_with(garbage, outcome); }

  /// Loads a case and traces it. The result is valid until the next call.
  const TracedRun& trace(const Case& values, std::size_t step_limit = 2'000'000,
                         std::uint32_t garbage = usual_garbage);
  /// In the last trace: the step before which a differing value was there, and where it was.
  [[nodiscard]] std::pair<std::size_t, std::optional<emu::Place>> locate(
      const Difference& difference) const {
    return slow_->locate(difference, traced_.outcome);
  }

  /// Changes one instruction, in place of earlier changes or `on_top` of them. No bytes undo them
  /// all. A change starts coverage afresh.
  void mutate(Address address, std::span<const std::uint8_t> bytes, bool on_top = false);

  /// The CPU that `run` uses, which knows the edges taken.
  [[nodiscard]] emu::Machine& machine() { return fast_.caller.machine; }
  [[nodiscard]] const emu::Machine& machine() const { return fast_.caller.machine; }
  /// A further CPU for the same code.
  [[nodiscard]] std::unique_ptr<Runner> make_runner(emu::Trace* trace = nullptr) const;

  const emu::Image& image;
  const CallTargets targets;

 private:
  World& world_;
  CallLog& calls_;
  std::uint16_t fpu_control_;
  Runner fast_;
  TracedRun traced_;
  std::unique_ptr<Runner> slow_;
  std::map<Address, std::vector<std::uint8_t>> mutations_;
};

}  // namespace doppel
