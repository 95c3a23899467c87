#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "tests/cli/run.hpp"

namespace doppel {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string build(std::string_view name) { return fmt::format(BUILDS "/{}.dll", name); }

class Diff : public testing::Test {
 protected:
  test::Ran run(std::string_view rebuilt, std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {SUITE, "diff", build("original"), build(rebuilt)});
    return test::run(options, {"XDG_CACHE_HOME=" + folder / "cache"});
  }
  json answers(std::string_view rebuilt, std::vector<std::string> options = {}) const {
    options.emplace_back("--json");
    return json::parse(run(rebuilt, options).out);
  }
  json divergence_of(const std::string& function) const {
    return answers("unoptimised", {"--only", function})["routines"][0]["divergence"];
  }

  void expect_verdicts(const json& all, bool has_mistakes) const {
    EXPECT_GE(all["routines"].size(), 60U);
    for (const json& answer : all["routines"]) {
      const std::string name = answer["name"];
      const char* expected = "agree";
      if (has_mistakes && name.contains("wrong_") && !name.contains("a_wrong_"))
        expected = "diverge";
      if (has_mistakes && name.starts_with("unsure_")) expected = "inconclusive";
      EXPECT_EQ(answer["verdict"], expected)
          << name << ": " << answer["message"] << answer.value("divergence", json()).dump(1);
    }
  }

  test::TemporaryFolder folder;
};

TEST_F(Diff, PassesAFaithfulBuild) {
  expect_verdicts(answers("faithful"), false);
  EXPECT_EQ(run("faithful").code, 0);
}

TEST_F(Diff, BlamesEachMistakeOnItsOwnFunction) {
  const json all = answers("unoptimised");
  expect_verdicts(all, true);
  EXPECT_EQ(all["routines"].back()["name"], "wrong_first_value");
  EXPECT_EQ(all["verdict"], "diverge");
}

TEST_F(Diff, NeedsOnlyExports) { expect_verdicts(answers("stripped"), true); }

TEST_F(Diff, TakesAMapOfTheRebuiltFile) {
  expect_verdicts(answers("stripped", {"--rebuilt-names", BUILDS "/stripped.map"}), true);
}

TEST_F(Diff, GivesTheSameAnswersWithAnyNumberOfJobs) {
  const auto counts = [this](const char* jobs) {
    std::vector<json> all;
    for (const json& answer :
         answers("unoptimised", {"--jobs", jobs}).at("routines").get<std::vector<json>>())
      all.push_back({answer["name"], answer["verdict"], answer["cases"]});
    return all;
  };
  EXPECT_EQ(counts("1"), counts("3"));
}

TEST_F(Diff, ShrinksToAFewNamedPlaces) {
  const json boundary = divergence_of("wrong_boundary");
  EXPECT_EQ(boundary["inputs"], json({"arg1 = 1000"}));
  EXPECT_EQ(boundary["original"], "4");
  EXPECT_EQ(boundary["port"], "3");
  EXPECT_THAT(boundary["instruction"].get<std::string>(), HasSubstr("(in wrong_boundary)"));
  EXPECT_THAT(boundary["port_instruction"].get<std::string>(), HasSubstr("(in wrong_boundary)"));
  EXPECT_THAT(divergence_of("wrong_third_link")["inputs"],
              Contains("arg1->0x0->0x0 = &arg1->0x0->0x0->0x0"));
  EXPECT_EQ(divergence_of("wrong_text")["port"], "\"Game Over\"");
  EXPECT_EQ(divergence_of("wrong_argument")["name"], "half#1, argument 1");
  EXPECT_EQ(divergence_of("wrong_order")["cause"], "the same calls in another order");
}

TEST_F(Diff, ReplaysEveryDivergence) {
  const json all = answers("unoptimised");
  for (const json& answer : all["routines"]) {
    if (answer["verdict"] != "diverge" || answer["kind"] != "function") continue;
    const json again =
        answers("unoptimised", {"--replay", answer["divergence"]["file"]})["routines"][0];
    ASSERT_EQ(again["verdict"], "diverge") << answer["name"];
    EXPECT_EQ(again["divergence"]["port"], answer["divergence"]["port"]) << answer["name"];
  }
  const test::Ran fixed = run("faithful", {"--replay", divergence_of("wrong_boundary")["file"]});
  EXPECT_EQ(fixed.code, 0);
  EXPECT_THAT(fixed.out, HasSubstr("no divergence"));
}

TEST_F(Diff, ReadsACaseAsPeopleSaveIt) {
  const std::string file = folder / "saved.case";
  const auto replay = [&](std::string_view text) {
    write_file(file, text);
    return run("unoptimised", {"--replay", file});
  };
  EXPECT_EQ(
      replay("doppel diff case 1\nfunction = wrong_boundary\ngarbage = 0xA5\narg1 = 1000\n").code,
      1);
  EXPECT_EQ(replay("\xEF\xBB\xBF# Mine\r\ndoppel diff case 1\r\n\r\nfunction=wrong_boundary\r\n "
                   "arg1=0x3E8 \r\n")
                .code,
            1);
  EXPECT_EQ(replay("doppel diff case 1\nfunction = wrong_boundary\narg1 = 999\n").code, 0);
  EXPECT_THAT(replay("doppel diff case 2\nfunction = half\n").err, HasSubstr("version 2"));
  EXPECT_THAT(replay("doppel diff case 1\nfunction = hlaf\n").err, HasSubstr("half"));
  EXPECT_THAT(replay("doppel diff case 1\nfunction = half\narg1 = two\n").err, HasSubstr("line 3"));
  EXPECT_THAT(replay("doppel diff case 1\nfunction = half\nscroe = 2\n").err, HasSubstr("score"));
  EXPECT_THAT(replay("doppel case 1\nroutine = a.b\n").err,
              HasSubstr("is no case of `doppel diff`"));
}

TEST_F(Diff, SavesWhatItWorkedOutAsNamesThatItReads) {
  const std::string names = folder / "names.csv";
  const json first = answers("unoptimised", {"--save-names", names});
  EXPECT_THAT(read_file(names, 1 << 20),
              testing::AllOf(HasSubstr("\"rand\",library"), HasSubstr("\"ticks\",global")));
  EXPECT_THAT(first["inferred"], Not(IsEmpty()));
  const json second = answers("unoptimised", {"--names", names});
  EXPECT_THAT(second["inferred"], IsEmpty());
  expect_verdicts(second, true);
  EXPECT_THAT(run("unoptimised", {"--names", names, "--save-names", names}).err,
              HasSubstr("names.csv"));
}

TEST_F(Diff, FuzzesOnAndKeepsACorpus) {
  const std::string corpus = folder / "corpus";
  const std::vector<std::string> only{"--only", "walks_a_list", "--corpus", corpus};
  EXPECT_THAT(run("faithful", only).err, HasSubstr("no folder"));
  std::vector<std::string> timed = only;
  timed.insert(timed.end(), {"--time", "1"});
  const json fuzzed = answers("faithful", timed)["routines"][0];
  EXPECT_EQ(fuzzed["verdict"], "agree");
  EXPECT_GT(fuzzed["cases"], answers("faithful", only)["routines"][0]["cases"]);
  EXPECT_FALSE(fs::is_empty(corpus + "/walks_a_list/seeds"));

  write_file(corpus + "/unsure_hidden_branch/found.case",
             "doppel diff case 1\nfunction = unsure_hidden_branch\narg1 = 0x8ABA88F7\n");
  EXPECT_EQ(run("unoptimised", {"--only", "unsure_*", "--corpus", corpus}).code, 1);
  EXPECT_EQ(run("unoptimised", {"--only", "unsure_*"}).code, 3);
}

TEST_F(Diff, SaysInOneSentenceWhatIsWrongWithItsFiles) {
  const auto error = [&](const std::string& rebuilt, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {SUITE, "diff", build("original"), rebuilt});
    const test::Ran ran = test::run(options);
    EXPECT_EQ(ran.code, 2);
    return ran.err;
  };
  EXPECT_THAT(error(DOPPEL_SAMPLES "/t32.exe"), HasSubstr("--rebuilt-names"));
  EXPECT_THAT(error(DOPPEL_SAMPLES "/t64.exe"), HasSubstr("64"));
  write_file(folder / "other.csv", "address,name\n0x40AB60,something_else\n");
  EXPECT_THAT(error(DOPPEL_SAMPLES "/t32.exe", {"--rebuilt-names", folder / "other.csv"}),
              HasSubstr("no function's name in common"));
  EXPECT_THAT(error(build("faithful"), {"--only", "hlaf"}), HasSubstr("did you mean half"));
}

}  // namespace
}  // namespace doppel
