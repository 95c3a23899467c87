// Any text is refused with an Error, or is a recording whose cases can be played back.

#include <cstdlib>
#include <doppel/doppel.hpp>

#include "emu/support/files.hpp"
#include "harness/store/recording_file.hpp"

using namespace doppel;

namespace {

DOPPEL_ORIGINAL(recorded);
DOPPEL_ROUTINE(recorded, routine)
    .at(0x401000, cdecl)
    .port([](std::int32_t*, std::span<const std::uint16_t>) {})
    .global<std::uint32_t>("score", 0x402000);

void play(std::string_view text, Stage& stage) {
  std::unique_ptr<Recording> recording;
  try {
    recording = parse_recording(text, "input", stage);
  } catch (const Error&) {
    return;
  }
  if (recording->cases.empty()) std::abort();
  Outcome outcome;
  for (const Case& values : recording->cases) {
    stage.load(values);
    recording->run(values, outcome);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr emu::Arena arena(0x401000);
  static const Schema schema(Suite::instance().find("recorded.routine"), arena, false);
  static Stage stage(schema, arena, nullptr);
  std::string_view text = as_text({data, size});
  play(text, stage);

  // No search finds the fingerprint or the checksum, so the input's lines also serve as the
  // fields of a case in a file that has both right.
  const auto line = [&text] {
    const std::string_view first = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), first.size() + 1));
    return std::string(first);
  };
  const RecordingFile file{.routine = schema.routine.name,
                           .binding = fingerprint_of(schema),
                           .within_domain = false,
                           .cases = {{line(), {line()}, line(), line(), line(), line()}}};
  play(file.text(), stage);
  return 0;
}
