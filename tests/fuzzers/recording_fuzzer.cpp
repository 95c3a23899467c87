// Any text is refused with an Error, or is a recording whose cases can be played back.

#include <cstdlib>
#include <doppel/doppel.hpp>

#include "emu/support/files.hpp"
#include "harness/side/recorded.hpp"
#include "harness/store/recording_file.hpp"
#include "tests/subjects.hpp"

using namespace doppel;

namespace {

DOPPEL_ORIGINAL(recorded);
DOPPEL_ROUTINE(recorded, routine)
    .at(0x401000, cdecl)
    .port([](std::int32_t*, std::span<const std::uint16_t>) {})
    .global<std::uint32_t>("score", 0x402000);

void play(Subject& subject, std::string_view text, World& world) {
  subject.recording = text;
  PointeeLog pointees(world);
  std::optional<RecordedSide> side;
  try {
    side.emplace(world, pointees, parse_recording(subject, world.schema));
  } catch (const Error&) {
    return;
  }
  if (side->recording.entries.empty()) std::abort();
  Outcome outcome;
  for (const Recording::Entry& entry : side->recording.entries) {
    world.load(entry.values);
    side->run(entry.values, outcome);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr emu::Arena arena(0x401000);
  static Subject subject{registered_suite().find("recorded.routine")};
  static const Schema schema(subject.routine, arena, false);
  static World world(schema, arena, nullptr);
  std::string_view text = as_text({data, size});
  play(subject, text, world);

  // No search finds the fingerprint or the checksum, so the input's lines also serve as the
  // fields of a case in a file that has both right.
  const auto line = [&text] {
    const std::string_view first = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), first.size() + 1));
    return std::string(first);
  };
  const RecordingFile file{.routine = schema.routine.name,
                           .binding = fingerprint_of(schema, subject.original),
                           .within_domain = false,
                           .cases = {{line(), {line()}, line(), line(), line(), line()}}};
  play(subject, file.text(), world);
  return 0;
}
