#include <gmock/gmock.h>

#include <doppel/gtest.hpp>

#include "emu/support/files.hpp"
#include "faults.hpp"
#include "harness/drive/case_tape.hpp"
#include "harness/judge/pair.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/report.hpp"
#include "harness/search/generator.hpp"
#include "harness/store/case_file.hpp"
#include "harness/store/equivalents.hpp"
#include "ports/mmo/movement.hpp"
#include "tests/cli/run.hpp"
#include "tests/subjects.hpp"

namespace doppel {
namespace {

namespace fs = std::filesystem;
using Fate = Trial::Fate;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const Routine& routine(std::string_view name) { return registered_suite().find(name); }

/// Has a corpus and a cache of its own.
class WithCorpus : public testing::Test {
 protected:
  WithCorpus() {
    ::setenv("XDG_CACHE_HOME", (folder / "cache").c_str(), 1);
    planted = 0;
    project.corpus = folder / "corpus";
    fs::create_directory(project.corpus);
  }

  /// Saves diverging random cases, as a fuzzer would. Returns how many files there are.
  std::size_t find(const Routine& faulty, std::size_t count, std::uint64_t seed = 1) const {
    Pair pair(project.subject(faulty));
    Generator generator(pair, seed);
    Case values = pair.world.initial_case();
    generator.fresh(values);
    std::set<fs::path> files;
    for (std::size_t turn = 0; turn < 2'000'000 && files.size() < count; ++turn) {
      generator.next(values);
      if (!pair.judge(values).diverges()) continue;
      files.insert(save_case(pair.schema, values, project.corpus_of(faulty) / "findings"));
    }
    return files.size();
  }

  std::vector<Cause> causes_of(std::uint32_t faults, std::size_t count) {
    planted = faults;
    EXPECT_EQ(find(step, count), count);
    const TriageResult result = triage(project.subject(step), {});
    EXPECT_THAT(result.problems, IsEmpty());
    EXPECT_THAT(result.fixed, IsEmpty());
    return result.causes;
  }

  test::Ran run(std::vector<std::string> words, std::uint32_t faults) const {
    words.insert(words.begin(), DOPPEL_BINARY_DIR "/tests/bin/planted");
    return test::run(words,
                     {fmt::format("PLANTED={}", faults), "DOPPEL_CORPUS=" + folder / "corpus"});
  }

  test::TemporaryFolder folder;
  Project project{registered_suite()};
  const Routine& step = routine("mmo.planted_step");
};

using Triage = WithCorpus;
using Mutation = WithCorpus;
using Report = WithCorpus;

/// A planted fault, the instruction that it gets wrong, and the hint that it deserves.
struct Expected {
  Fault fault;
  Address address;
  std::string hint;
};

class ThreeFaults : public WithCorpus, public testing::WithParamInterface<std::vector<Expected>> {};

TEST_P(ThreeFaults, GiveThreeShrunkGroupsThatNameTheirInstructions) {
  std::uint32_t all = 0;
  for (const Expected& expected : GetParam()) all |= expected.fault;
  const std::vector<Cause> causes = causes_of(all, 500);
  ASSERT_EQ(causes.size(), 3U) << format_triage({.causes = causes});
  EXPECT_EQ(causes[0].findings.size() + causes[1].findings.size() + causes[2].findings.size(),
            500U);

  Pair pair(project.subject(step));
  for (const auto& [fault, address, hint] : GetParam()) {
    const auto cause = std::ranges::find(causes, address, &Cause::address);
    ASSERT_NE(cause, causes.end()) << format_triage({.causes = causes});
    EXPECT_THAT(cause->hint, testing::StartsWith(hint));
    const Case smallest = load_case(pair.world, cause->smallest.file).values;
    const Case simplest = pair.schema.simplest();
    EXPECT_LE(std::ranges::count_if(pair.schema.scalars,
                                    [&](const Scalar& scalar) {
                                      return scalar.get(smallest) != scalar.get(simplest);
                                    }),
              7);
    planted = fault;
    EXPECT_EQ(pair.judge(smallest).verdict, Verdict::diverge) << "it drifted from fault " << fault;
    planted = all & ~fault;
    EXPECT_EQ(pair.judge(smallest).verdict, Verdict::agree) << "it has more than fault " << fault;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Triage, ThreeFaults,
    testing::Values(std::vector<Expected>{{x_rounds_down, 0x4820F6, "rounding"},
                                          {zero_y_is_outside, 0x482125, "off by one"},
                                          {width_is_unsigned, 0x482135, "signedness"}},
                    std::vector<Expected>{{y_rounds_down, 0x482113, "rounding"},
                                          {last_row_is_inside, 0x482142, "off by one"},
                                          {quadrant_ends_early, 0x47EB6B, "off by one"}}));

TEST_F(Triage, GroupsByThePortsLineAndByValueWhereNoChangeExplains) {
  const std::vector<Cause> causes = causes_of(x_overflows | outside_is_seven, 100);
  ASSERT_EQ(causes.size(), 2U) << format_triage({.causes = causes});
  EXPECT_EQ(causes[0].basis, "value");
  EXPECT_EQ(causes[0].smallest.port, "7");
  EXPECT_THAT(causes[0].trace, Contains(HasSubstr("0x482146")));
  EXPECT_THAT(causes[1].summary, testing::ContainsRegex("overflows, at .*faults.cpp:[0-9]+"));
}

TEST_F(Triage, NamesTheBranchWhereTheNearestAgreeingInputParts) {
  const std::vector<Cause> causes = causes_of(rows_for_columns, 30);
  ASSERT_EQ(causes.size(), 1U) << format_triage({.causes = causes});
  EXPECT_EQ(causes[0].address, Address(0x482135));
  EXPECT_THAT(causes[0].nearest, Contains(HasSubstr("They part at")));
}

TEST_F(Triage, ShowsBuffersInHex) {
  Routine faulty = routine("ddsystem.decrypt");
  faulty.port.invoke = [](const void* closure, const NativeWord* arguments, NativeWord* result) {
    routine("ddsystem.decrypt").port.invoke(closure, arguments, result);
    if (arguments[1] > 18) reinterpret_cast<std::uint8_t*>(arguments[0])[18] ^= 0x40;
  };
  find(faulty, 1);
  EXPECT_THAT(
      triage(project.subject(faulty), {}).causes.at(0).comparison,
      testing::ElementsAre("data, 19 bytes:", testing::StartsWith("+0x0010 original "),
                           testing::StartsWith("        port     "), "                       ^^"));
}

TEST_F(Triage, AlignsCalls) {
  Routine faulty = routine("mmo.collision");
  faulty.port.invoke = [](const void* closure, const NativeWord* arguments, NativeWord* result) {
    mmo::log_failure(1, {}, {}, 2, {});
    routine("mmo.collision").port.invoke(closure, arguments, result);
  };
  find(faulty, 1);
  const Lines calls = triage(project.subject(faulty), {}).causes.at(0).comparison;
  EXPECT_THAT(calls.at(1), HasSubstr("> log_failure(level = 1"));
  EXPECT_THAT(calls, Contains(HasSubstr(") = find_floor(")));
}

TEST_F(Triage, HintsOnlyWhereEveryFindingSupportsIt) {
  const Pair pair(project.subject(step));
  const auto hint = [&](const Type& type, const std::vector<std::array<std::uint64_t, 2>>& pairs) {
    Group group{Group::Basis::value};
    for (const auto& [original, port] : pairs) {
      group.differences.push_back({.type = &type, .original_bits = original, .port_bits = port});
    }
    const std::string text = hint_for(pair, group);
    return text.substr(0, text.find(':'));
  };
  const Type& integer = internal::type_of<std::int32_t>();
  EXPECT_EQ(hint(internal::type_of<float>(), {{0x3F800000, 0x3F7FFFFF}}), "last float bit");
  EXPECT_EQ(hint(integer, {{0x12345, 0x2345}, {0x70001, 1}}), "width");
  EXPECT_EQ(hint(integer, {{0xFFFFFF80, 0x80}}), "signedness");
  EXPECT_EQ(hint(integer, {{5, 6}, {-3ULL, -2ULL}}), "off by one");
  EXPECT_EQ(hint(integer, {{0, -1ULL}, {-1ULL, -2ULL}, {-7ULL, -8ULL}, {-9ULL, -10ULL}}),
            "rounding");
  EXPECT_EQ(hint(integer, {{-255ULL, 1}, {0x141, 0x241}}), "signedness");
  EXPECT_EQ(hint(integer, {{0x100, 0x200}}), "");
  EXPECT_EQ(hint(integer, {{5, 6}, {5, 9}}), "");
}

TEST_F(Triage, PromotesACauseAndThenSaysThatItsFindingsAreFixed) {
  planted = zero_y_is_outside;
  find(step, 5);
  test::Ran ran = run({"triage", "--promote"}, zero_y_is_outside);
  EXPECT_EQ(ran.code, 1) << ran;
  EXPECT_THAT(ran.out, HasSubstr("5 diverging findings with 1 cause; 0 fixed"));

  ran = run({"triage", step.name}, 0);
  EXPECT_EQ(ran.code, 0) << ran;
  EXPECT_THAT(ran.out, HasSubstr("0 causes; 5 fixed"));

  fs::remove_all(project.corpus_of(step) / "findings");
  ASSERT_EQ(saved_cases(project.corpus_of(step)).size(), 1U);
  EXPECT_EQ(run({"replay", step.name}, zero_y_is_outside).code, 1);
  EXPECT_EQ(run({"triage", folder / "absent.case"}, 0).code, 2);
}

TEST_F(Triage, WritesATestThatFailsUntilThePortIsFixed) {
  const std::string test = causes_of(x_rounds_down, 1).at(0).test;
  const std::string call = "EXPECT_TRUE(doppel::agrees(\"mmo.planted_step\",";
  ASSERT_THAT(test, HasSubstr(call));
  std::string inputs;
  for (std::size_t at = test.find(call) + call.size(); test[at] == '\n';) {
    const std::size_t begin = test.find('"', at) + 1;
    at = test.find('"', begin) + 1;
    inputs += test.substr(begin, at - 1 - begin);
  }
  EXPECT_THAT(agrees(step.name, inputs).message(), HasSubstr("diverges"));
  planted = 0;
  EXPECT_TRUE(agrees(step.name, inputs));
}

TEST_F(Mutation, KillsOnlyWhatCheckWouldNotPass) {
  const Routine& angle = routine("mmo.angle");
  const MutationOptions options{.check = {.cases = 2000}, .search = 200, .save = false};
  const MutationResult result = mutate(project.subject(angle), options);
  ASSERT_GT(result.count(Fate::diverged), 0U);
  ASSERT_GT(result.count(Fate::inconclusive), 0U);
  Pair pair(project.subject(angle));
  for (std::size_t index = 0; index < result.trials.size(); index += 7) {
    const Trial& trial = result.trials[index];
    if (trial.fate != Fate::diverged && trial.fate != Fate::inconclusive) continue;
    pair.emulated().mutate(trial.mutant.address, trial.mutant.bytes);
    EXPECT_NE(check(pair, options.check).status, Status::pass) << trial.mutant.text;
  }
}

TEST_F(Mutation, HoldsTheListToTheTruth) {
  const auto with_list = [&](const std::string& lines) {
    write_file(folder / "corpus/mmo.angle/equivalent.txt", "doppel equivalent mutants 1\n" + lines);
    return run({"mutate", "mmo.angle", "--cases", "1000", "--search", "100", "--no-save"}, 0);
  };
  test::Ran ran = with_list("");
  EXPECT_EQ(ran.code, 3) << ran;
  EXPECT_THAT(ran.out, HasSubstr("survived  0x47EB5C jge 0x47eb66"));
  ran = with_list("0x47EB89 nop ; not true\n0x47EB8A nop ; no instruction starts here\n");
  EXPECT_EQ(ran.code, 2) << ran;
  EXPECT_THAT(ran.out, HasSubstr("equivalent.txt:2: a case shows that \"nop\" at 0x47EB89 does"));
  EXPECT_THAT(ran.out, HasSubstr("equivalent.txt:3: the routine has no mutant"));
}

TEST_F(Mutation, SavesSeedsThatKillWhatCheckMissed) {
  const Routine& collision = routine("mmo.collision");
  const MutationOptions options{.check = {.cases = 1000}, .search = 0};
  const MutationResult first = mutate(project.subject(collision), options);
  ASSERT_GT(first.count(Fate::missed), 0U) << format_mutation(first);
  EXPECT_THAT(saved_cases(project.corpus_of(collision) / "seeds"), Not(IsEmpty()));
  const MutationResult second =
      mutate(project.subject(collision), {.check = options.check, .search = 0});
  for (std::size_t index = 0; index < first.trials.size(); ++index) {
    if (first.trials[index].fate != Fate::missed) continue;
    EXPECT_LE(second.trials.at(index).fate, Fate::inconclusive) << first.trials[index].mutant.text;
  }
}

TEST_F(Mutation, GivesNoScoreToARoutineThatDiverges) {
  planted = outside_is_seven;
  const MutationResult result = mutate(project.subject(step));
  EXPECT_EQ(result.status, Status::diverge);
  EXPECT_THAT(result.trials, IsEmpty());
}

TEST(Equivalents, AreReadHoweverTheFileWasSaved) {
  const auto list = parse_equivalents(
      "\xEF\xBB\xBF# title\r\nDoppel equivalent mutants 1\r\n\r\n47EB5C\tJGE  0x47EB66;why; "
      "more\r\n",
      "list");
  ASSERT_EQ(list.size(), 1U);
  EXPECT_TRUE(list[0].names({.address = 0x47EB5C, .text = "jge 0x47eb66"}));
  EXPECT_FALSE(list[0].names({.address = 0x47EB5C, .text = "nop"}));
  EXPECT_EQ(list[0].reason, "why; more");
  EXPECT_THROW(parse_equivalents("doppel equivalent mutants 2\n", "list"), Error);
  for (const std::string line : {"0x401000 nop", "0x401000 nop ;", "nop ; why", "0x401000 ; why"}) {
    EXPECT_THROW(parse_equivalents("doppel equivalent mutants 1\n" + line, "list"), Error) << line;
  }
}

TEST(CaseTape, PlaysBackWhatWasAdded) {
  Random random(1);
  std::vector<Case> cases;
  CaseTape tape;
  Case values{std::vector<std::uint8_t>(100), {{}, {}}};
  for (int turn = 0; turn < 500; ++turn) {
    random.pick(values.bytes) = static_cast<std::uint8_t>(random.next());
    random.pick(values.buffers)
        .resize(random.below(90), static_cast<std::uint8_t>(random.below(2)));
    tape.add(cases.emplace_back(values));
  }
  std::vector<Case> played;
  tape.play([&](const Case& next) {
    played.push_back(next);
    return true;
  });
  EXPECT_TRUE(played == cases);
}

TEST_F(Report, ShowsEachVerdictWithItsEvidence) {
  const test::Ran ran = run({"report", "mmo.angle", step.name, "--cases", "5000", "--mutate",
                             "--output", folder / "r.html", "--junit", folder / "r.xml"},
                            x_rounds_down);
  ASSERT_EQ(ran.code, 1) << ran;
  const std::string html = read_file(folder / "r.html", 1 << 20);
  for (const char* text :
       {"1 of 2 routines agree", "listing: instruction bytes", "mutants killed (",
        "survived: 0x47EB5C", "declared unreachable: 0x482170 up to 0x482175",
        "class=\"excluded\">- 0x482170", "blamed\">&gt; 0x4820F6", "rounding: "}) {
    EXPECT_THAT(html, HasSubstr(text));
  }
  const std::string xml = read_file(folder / "r.xml", 1 << 20);
  EXPECT_THAT(xml, HasSubstr(R"(tests="2" failures="1" errors="0")"));
  EXPECT_THAT(xml, HasSubstr("<failure type=\"diverge\" message=\"the port behaves as if"));
}

TEST(Markup, KeepsAllTextAsText) {
  EXPECT_EQ(escaped("<a b=\"c\">&'\\\n\x01\xFF\xC3\xA9"),
            "&#60;a b=&#34;c&#34;&#62;&#38;&#39;\\\n\\x01\\xff\xC3\xA9");
  const std::string tag = "<script>";
  const Divergence divergence{{tag}, tag, tag, tag, tag, tag, tag, tag};
  RoutineReport report{.check = {.name = tag,
                                 .provenance = tag,
                                 .status = Status::diverge,
                                 .excused = {{tag, 1}},
                                 .message = tag,
                                 .notes = {tag},
                                 .divergence = divergence},
                       .place = tag,
                       .unreachable = {tag},
                       .listing = {{{}, tag, tag, tag}},
                       .mutation = MutationResult{
                           .problems = {tag}, .trials = {{{.text = tag}, tag, Fate::missed, tag}}}};
  std::vector parts{render(report)};
  report.causes = {
      {tag, tag, {}, {tag}, {tag}, divergence, {tag}, {tag}, {tag}, tag, tag, tag, tag}};
  parts.push_back(render(report));
  EXPECT_THAT(html_page(parts, {}), Not(HasSubstr(tag)));
  EXPECT_THAT(junit_xml(parts), Not(HasSubstr(tag)));
}

}  // namespace
}  // namespace doppel
