#include <gmock/gmock.h>

#include <map>

#include "doppel/internal/assertions.hpp"
#include "harness/drive/check.hpp"
#include "harness/store/case_file.hpp"
#include "tests/subjects.hpp"

namespace doppel {
namespace {

using testing::HasSubstr;

/// The ports that can be neither passed nor blamed, and what the message must say.
const std::map<std::string, std::string> inconclusive{
    {"wrong_avx_as_sse", "vpaddd"},
    {"wrong_forgotten_table",
     ".global<std::array<std::int32_t, 16>>(\"global_10030008\", 0x10030008)"},
    {"wrong_helper_faults", "never went to"},
    {"wrong_in_helper", ".library(0x"},
    {"wrong_narrow_argument", "all 32 bits"},
    {"wrong_read_past_end", "0x10030794"},
    {"wrong_short_callee", "spawn takes 3 dwords"},
    {"unsure_all_excused", "cover nothing"},
    {"unsure_block_given", "reads(\"ARGUMENT\", bytes)"},
    {"unsure_bool_for_int", "all 32 bits"},
    {"unsure_cleared_padding", ".ignores(\"padding\")"},
    {"unsure_dead_code_in_helper", ".library(0x"},
    {"unsure_end_of_command", "reads(\"ARGUMENT\", bytes)"},
    {"unsure_global_in_helper", ".constant(0x10030000, 4)"},
    {"unsure_last_point", "to draw_line"},
    {"unsure_no_result", ".ignores(\"result\")"},
    {"unsure_setcc", ".always(0x"},
    {"unsure_short_import", "play is given more"},
    {"unsure_short_variadic", "log_event is given more"},
    {"unsure_table_of_calls", "not all of its code ran"},
    {"unsure_two_calls_down", "not all of its code ran"},
    {"unsure_unread_jump", ".jumps(0x"},
    {"unsure_untied_variable", ".ignores(\"deaths\")"},
};

std::string name_in_binary(const std::string& routine) {
  return routine.substr(routine.find('.') + 1);
}

class Agree : public testing::TestWithParam<std::string> {};

TEST_P(Agree, IsJudgedRightly) {
  const std::string name = name_in_binary(GetParam());
  const Subject subject = subject_named(GetParam());
  const Result result = check(subject, {.cases = 20'000});
  const std::string report =
      result.message + (result.divergence ? format_divergence(*result.divergence) : "");
  if (const auto expected = inconclusive.find(name); expected != inconclusive.end()) {
    EXPECT_EQ(result.status, Status::inconclusive) << report;
    EXPECT_THAT(result.message, HasSubstr(expected->second));
  } else if (name.starts_with("wrong_")) {
    ASSERT_EQ(result.status, Status::diverge) << report;
    // The saved case must show it to a judge that has learned nothing yet.
    Pair pair(subject);
    EXPECT_TRUE(pair.judge(load_case(pair.world, result.divergence->file).values).diverges())
        << report;
  } else {
    EXPECT_THAT(name, testing::Not(testing::StartsWith("unsure_")));
    EXPECT_EQ(result.status, Status::pass) << report;
  }
}

INSTANTIATE_TEST_SUITE_P(, Agree, testing::ValuesIn(internal::routines_in("*")),
                         [](const auto& info) {
                           std::string name = info.param;
                           std::ranges::replace(name, '.', '_');
                           return name;
                         });

/// The hex numbers in the first line of this name that a message proposes.
std::vector<Address> proposed(const Subject& subject, const std::string& line) {
  const std::string message = check(subject, {.cases = 1000}).message;
  std::vector<Address> addresses;
  const std::size_t start = message.find(line);
  for (std::size_t at = message.find("0x", start); at < message.find(')', start);
       at = message.find("0x", at + 1)) {
    addresses.emplace_back(static_cast<std::uint32_t>(std::stoul(message.substr(at), nullptr, 16)));
  }
  return addresses;
}

TEST(ProposedLine, ForALibraryWorks) {
  Subject subject = subject_named("second_O2.unsure_dead_code_in_helper");
  subject.routine.library_code[proposed(subject, ".library(").at(0)] = "shared";
  EXPECT_EQ(check(subject, {.cases = 1000}).status, Status::pass);
}

TEST(ProposedLine, ForAJumpWorksAndIsHeldToItsWord) {
  Subject subject = subject_named("second_O2.unsure_unread_jump");
  const std::vector<Address> line = proposed(subject, ".jumps(");
  ASSERT_EQ(line.size(), 3U);
  subject.routine.jumps[line[0]] = {line[1]};
  EXPECT_THAT(check(subject, {.cases = 1000}).message, HasSubstr("does not list"));
  subject.routine.jumps[line[0]].insert(line[2]);
  EXPECT_EQ(check(subject, {.cases = 1000}).status, Status::pass);
}

TEST(Bindings, InAStaticLibraryAreKept) {
  EXPECT_THAT(internal::routines_in("*library"), testing::Contains("second_O2.wrong_in_a_library"));
}

}  // namespace
}  // namespace doppel
