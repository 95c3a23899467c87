#include "harness/side/emulated.hpp"

namespace doppel {

EmulatedSide::EmulatedSide(World& world, CallLog& calls, const emu::Image& code,
                           std::uint16_t fpu_control)
    : image(code),
      targets(world, code),
      world_(world),
      calls_(calls),
      fpu_control_(fpu_control),
      fast_(world, calls, calls.routine, code, targets, {fpu_control}) {}

std::unique_ptr<Runner> EmulatedSide::make_runner(emu::Trace* trace) const {
  return std::make_unique<Runner>(world_, calls_, calls_.routine, image, targets,
                                  emu::Machine::Options{fpu_control_, trace});
}

const TracedRun& EmulatedSide::trace(const Case& values, std::size_t step_limit,
                                     std::uint32_t garbage) {
  if (!slow_) {
    slow_ = make_runner(&traced_.trace);
    for (const auto& [address, bytes] : mutations_)
      slow_->caller.machine.replace_code(address, bytes, true);
  }
  world_.load(values);
  traced_.trace.step_limit = step_limit;
  slow_->run_with(garbage, traced_.outcome);
  traced_.call_steps = slow_->call_steps();
  return traced_;
}

void EmulatedSide::mutate(Address address, std::span<const std::uint8_t> bytes, bool on_top) {
  if (bytes.empty() && mutations_.empty()) return;
  if (!on_top) mutations_.clear();
  if (!bytes.empty()) mutations_[address].assign_range(bytes);
  machine().replace_code(address, bytes, on_top);
  if (slow_) slow_->caller.machine.replace_code(address, bytes, on_top);
}

}  // namespace doppel
