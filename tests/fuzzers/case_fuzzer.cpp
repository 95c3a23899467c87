// Any text is refused with an Error, or is a case that can be laid out, written and read back.

#include <cstdlib>

#include "emu/support/files.hpp"
#include "harness/fuzz/libfuzzer.hpp"
#include "harness/judge/pair.hpp"
#include "harness/store/case_file.hpp"
#include "tests/fuzz/sample_routine.hpp"
#include "tests/subjects.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace doppel;
  send_compares_to_libfuzzer();
  static Pair pair(subject_named("sample.routine"));
  Case values;
  try {
    values = parse_case(pair.world, as_text({data, size}), "input").values;
  } catch (const Error&) {
    return 0;
  }
  pair.world.load(values);
  named_values(pair.schema, values, true);
  const std::string text = format_case(pair.schema, values);
  if (format_case(pair.schema, parse_case(pair.world, text, "output").values) != text) std::abort();
  return 0;
}
