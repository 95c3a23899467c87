#include "tests/ports/stand_in.hpp"

#include "harness/judge/pair.hpp"
#include "harness/store/case_file.hpp"
#include "tests/subjects.hpp"

bool agrees_with_stand_in(std::string_view routine, std::string_view text) {
  doppel::Pair pair(doppel::subject_named(routine));
  return pair.judge(doppel::parse_case(pair.world, text, "the test").values).verdict ==
         doppel::Verdict::agree;
}
