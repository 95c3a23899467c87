#include "harness/judge/pair.hpp"

#include "harness/side/native.hpp"
#include "harness/side/recorded.hpp"

namespace doppel {

namespace {

/// How long a list must be able to get: just past the largest count that the code compares with.
std::uint32_t chain_depth_for(const emu::Image& image, Address entry) {
  constexpr std::uint32_t deepest = 256;
  std::uint32_t depth = Schema::usual_depth;
  bool loops = false;
  std::vector<Address> functions{entry};
  for (std::size_t index = 0; index < std::min<std::size_t>(functions.size(), 8); ++index) {
    for (const auto& [address, instruction] : emu::follow(image, functions[index]).instructions) {
      loops |= instruction.flow == emu::Flow::call
                   ? instruction.target == functions[index]
                   : instruction.target && *instruction.target <= address;
      if (instruction.flow == emu::Flow::call && instruction.target)
        functions.push_back(*instruction.target);
      // A count goes up to a limit, or down from one.
      const bool holds_limit =
          instruction.is(emu::Op::cmp) ||
          (instruction.is(emu::Op::mov) &&
           instruction.operands[0].kind == emu::Operand::Kind::general_register);
      if (!holds_limit || instruction.operands[1].kind != emu::Operand::Kind::immediate) continue;
      if (const std::uint32_t limit = instruction.operands[1].value; limit > 1 && limit <= deepest)
        depth = std::max(depth, limit + 2);
    }
  }
  return loops ? depth : Schema::usual_depth;
}

}  // namespace

Recording::Header Pair::header_of(const Subject& subject) {
  if (!subject.image)
    return parse_recording_header(subject.recording, subject.recording_path().string());
  const bool uses_rand =
      std::ranges::contains(subject.image->imports, "rand", &emu::Import::name) ||
      std::ranges::contains(subject.routine.runtime, "rand", &Routine::RuntimeCopy::name);
  const Address entry = entry_of(subject.routine, *subject.image);
  return {entry, uses_rand, {}, chain_depth_for(*subject.image, entry)};
}

Pair::Pair(const Subject& compared, const Recording::Header& header)
    : subject(compared),
      entry(header.entry),
      schema(subject.routine, emu::Arena(entry), header.uses_rand, header.chain_depth),
      world(schema, emu::Arena(entry), subject.image.get()),
      calls(world),
      original(make_original()),
      port(std::make_unique<NativeSide>(world, calls, subject.image ? &emulated() : nullptr)),
      judge(world, calls, *original, *port) {}

std::unique_ptr<Side> Pair::make_original() {
  if (!subject.image)
    return std::make_unique<RecordedSide>(world, calls.pointees, parse_recording(subject, schema));
  return std::make_unique<EmulatedSide>(world, calls, *subject.image, subject.original.fpu_control);
}

Coverage Pair::coverage() {
  if (!meter_) meter_.emplace(subject, world, emulated());
  return meter_->measure();
}

Outcome Pair::run(Side& side, const Case& values) {
  Outcome outcome;
  world.load(values);
  side.run(values, outcome);
  return outcome;
}

EmulatedSide& Pair::emulated() const {
  subject.binary_for("this");
  return static_cast<EmulatedSide&>(*original);
}

const Recording* Pair::recording() const {
  return subject.image ? nullptr : &static_cast<const RecordedSide&>(*original).recording;
}

}  // namespace doppel
