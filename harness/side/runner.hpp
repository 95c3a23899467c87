#pragma once

#include <set>
#include <vector>

#include "emu/call/caller.hpp"
#include "emu/trace/data_flow.hpp"
#include "harness/side/call_log.hpp"
#include "harness/side/call_targets.hpp"

namespace doppel {

/// Runs a routine's original code on one emulated CPU, and answers the calls that it makes.
class Runner {
 public:
  Runner(World& world, CallLog& calls, const Marshaller& marshaller, const emu::Image& image,
         const CallTargets& targets, emu::Machine::Options options);

  /// With other garbage than the run before.
  void run(Outcome& outcome);
  /// With this garbage everywhere that the case does not set.
  void run_with(std::uint32_t garbage, Outcome& outcome);
  /// Runs a callee that is left original, for the port. False, with the outcome's problem, if it
  /// did not return. The world keeps what it wrote.
  bool call_for_port(std::uint32_t callee, const NativeWord* arguments, NativeWord* result,
                     Outcome& outcome);

  /// In the last trace: the step before which a differing value was there, and where it was.
  [[nodiscard]] std::pair<std::size_t, std::optional<emu::Place>> locate(
      const Difference& difference, const Outcome& outcome) const;

  /// In the last trace, the step of each call to a stub or a model of the binding's.
  [[nodiscard]] const std::vector<std::size_t>& call_steps() const { return call_steps_; }

  emu::Caller caller;

 private:
  void run_case(std::uint32_t garbage, bool thorough, Outcome& outcome);
  void finish(const emu::Stop& first, const Marshaller& marshaller, Outcome& outcome);
  const emu::Stop* answer(const emu::Stop& stop, Outcome& outcome);
  void explain(const emu::Stop& stop, const Marshaller& marshaller, Outcome& outcome) const;

  World& world_;
  CallLog& calls_;
  const Marshaller& marshaller_;
  const emu::Image& image_;
  const CallTargets& targets_;
  const Routine& routine_;
  emu::Trace* trace_;
  std::int64_t budget_;
  std::int64_t longest_run_ = 0;
  std::array<std::uint32_t, 61> garbage_cycle_{};
  std::uint32_t turn_ = 0;
  std::uint32_t garbage_ = 0;
  std::vector<std::uint32_t> words_;
  std::vector<NativeWord> slots_, result_, result_bytes_;
  std::vector<std::size_t> call_steps_;
};

}  // namespace doppel
