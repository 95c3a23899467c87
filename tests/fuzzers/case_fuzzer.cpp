// Any text is refused with an Error, or is a case that can be laid out, written and read back.

#include <cstdlib>

#include "emu/support/files.hpp"
#include "harness/probes/probes.hpp"
#include "harness/store/case_file.hpp"
#include "tests/fuzz/sample_routine.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace doppel;
  port_compare_sinks.fuzzer = true;
  static const Session session(Suite::instance().find("sample.routine"));
  Case values;
  try {
    values = parse_case(session, as_text({data, size}), "input").values;
  } catch (const Error&) {
    return 0;
  }
  session.stage().load(values);
  named_values(session.schema(), values, true);
  const std::string text = format_case(session.schema(), values);
  if (format_case(session.schema(), parse_case(session, text, "output").values) != text)
    std::abort();
  return 0;
}
