#include "tests/ports/stand_in.hpp"

#include "harness/store/case_file.hpp"

bool agrees_with_stand_in(std::string_view routine, std::string_view text) {
  doppel::Session session(doppel::Suite::instance().find(routine));
  return session.run(doppel::parse_case(session, text, "the test").values) ==
         doppel::Verdict::agree;
}
