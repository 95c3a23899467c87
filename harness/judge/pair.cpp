#include "harness/judge/pair.hpp"

#include "harness/side/native.hpp"
#include "harness/side/recorded.hpp"

namespace doppel {

Recording::Header Pair::header_of(const Subject& subject) {
  if (!subject.image)
    return parse_recording_header(subject.recording, subject.recording_path().string());
  const bool uses_rand =
      std::ranges::contains(subject.image->imports, "rand", &emu::Import::name) ||
      std::ranges::contains(subject.routine.runtime, "rand", &Routine::RuntimeCopy::name);
  return {entry_of(subject.routine, *subject.image), uses_rand};
}

Pair::Pair(const Subject& compared, const Recording::Header& header)
    : subject(compared),
      entry(header.entry),
      schema(subject.routine, emu::Arena(entry), header.uses_rand),
      world(schema, emu::Arena(entry), subject.image.get()),
      calls(world),
      original(make_original()),
      port(std::make_unique<NativeSide>(world, calls, subject.image ? &emulated() : nullptr)),
      judge(world, calls, *original, *port) {}

std::unique_ptr<Side> Pair::make_original() {
  if (!subject.image)
    return std::make_unique<RecordedSide>(world, parse_recording(subject, schema));
  return std::make_unique<EmulatedSide>(world, calls, *subject.image, subject.original.fpu_control);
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
