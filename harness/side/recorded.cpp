#include "harness/side/recorded.hpp"

namespace doppel {

RecordedSide::RecordedSide(World& world, PointeeLog& pointees, Recording played)
    : recording(std::move(played)), world_(world), pointees_(pointees) {
  for (const Recording::Entry& entry : recording.entries) {
    PointeeLog::read(entry.pointees);
    by_encoding_[world.schema.encode(entry.values)] = &entry;
  }
}

void RecordedSide::run(const Case& values, Outcome& outcome) {
  outcome = {
      .ending = Outcome::Ending::unknown,
      .problem =
          "has no recording of this case; run `record` again, or supply the binary with --exe"};
  const auto found = by_encoding_.find(world_.schema.encode(values));
  if (found == by_encoding_.end()) return;
  const Recording::Entry& entry = *found->second;
  try {
    for (const auto& [start, bytes] : entry.writes) {
      const auto size = static_cast<std::uint32_t>(bytes.size());
      std::ranges::copy(bytes, world_.memory.for_writing(Address{start}, size).begin());
    }
    outcome = {.exit = entry.exit,
               .result = entry.result,
               .calls = entry.calls,
               .pointees = entry.pointees,
               .float_modes = entry.float_modes};
    pointees_.set_plan(entry.pointees);
    world_.memory.heap.freed = entry.freed;
    world_.memory.heap.requests = entry.allocations;
  } catch (const emu::BadAccess& access) {
    outcome.problem =
        fmt::format("was recorded writing to {}, which is not declared", access.address);
  }
  world_.take_effects(outcome);
}

}  // namespace doppel
