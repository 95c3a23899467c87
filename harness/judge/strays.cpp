#include "harness/judge/strays.hpp"

namespace doppel {
namespace {

std::string describe(const World& world, Address address, bool is_write, std::string_view where) {
  const Schema& schema = world.schema;
  const auto owner = std::ranges::find_if(schema.objects, [&](const Object& object) {
    return object.region.contains(address) ||
           (object.buffer != none && schema.buffers[object.buffer].long_region.contains(address));
  });
  return fmt::format("the original {} outside {}{}; enlarge it, or narrow the inputs that index it",
                     is_write ? "wrote" : "read",
                     owner != schema.objects.end() ? owner->name : "its objects", where);
}

std::string in_trace(const World& world, const emu::Trace& trace) {
  const auto inside = [&](Address address) { return world.object_at(address) != none; };
  for (const emu::Step& step : trace.steps) {
    for (const emu::Access& access : trace.accesses_of(step)) {
      if (!world.arena.objects().contains(access.range.begin) || access.range.size() == 0) continue;
      if (inside(access.range.begin) && inside(access.range.end - 1)) continue;
      // Reading the rest of an aligned word cannot fault, and string functions rely on that.
      const std::uint32_t unit =
          step.instruction->uses_fpu ? 16 : std::min(access.range.size(), 16U);
      const Address word{access.range.begin.value / unit * unit};
      bool excused = false;
      for (std::uint32_t at = 0; at < unit; ++at) excused |= inside(word + at);
      if (excused && step.instruction->size != 0 && !access.write &&
          access.range.end <= word + unit)
        continue;
      return describe(world, access.range.begin, access.write,
                      fmt::format(", at {}", step.instruction->address));
    }
  }
  return {};
}

/// For a run that is too long to trace. A store shows in the outcome, and a load faults once its
/// object is at the right edge of its pages.
std::string without_trace(World& world, EmulatedSide& original, const Case& values,
                          const Outcome& outcome) {
  for (const emu::ChangedLine& line : outcome.changes) {
    for (std::uint32_t at = 0; at < line.size && world.arena.objects().contains(line.address);
         ++at) {
      const Address byte = line.address + at;
      if (line.bytes[at] != *world.memory.at(byte) && world.object_at(byte) == none)
        return describe(world, byte, true, "");
    }
  }
  const Schema& schema = world.schema;
  Case moved = values;
  for (const Buffer& buffer : schema.buffers) schema.scalars[buffer.slack].set(moved, 0);
  std::string reason;
  for (std::uint32_t edge = 0; edge < 2 && reason.empty(); ++edge) {
    schema.noise().set(moved, schema.noise().get(values) ^ edge);
    world.load(moved);
    Outcome other;
    original.run_with(EmulatedSide::usual_garbage, other);
    if (other.ending == Outcome::Ending::failed && other.stop.kind == emu::Stop::Kind::read_fault &&
        world.arena.objects().contains(other.stop.page)) {
      reason = fmt::format(
          "the original read outside its objects, at {}; enlarge them, or narrow the inputs that "
          "index them",
          other.stop.at);
    }
  }
  world.load(values);
  return reason;
}

}  // namespace

std::string stray_access(World& world, EmulatedSide& original, const Case& values,
                         const TracedRun& run) {
  std::string reason = in_trace(world, run.trace);
  return reason.empty() && !run.trace.complete ? without_trace(world, original, values, run.outcome)
                                               : reason;
}

}  // namespace doppel
