// The commands that keep files: record and sweep.

#include <fstream>
#include <sstream>

#include "tests/cli/toy.hpp"

namespace doppel::test {
namespace {

namespace fs = std::filesystem;

std::string content_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

class Record : public Toy {
 protected:
  [[nodiscard]] Ran record(const std::string& routine, const std::string& variant = "") const {
    return toy({"record", routine, "--cases", "1000", "--size", "8000"}, variant);
  }
  [[nodiscard]] fs::path path_of(const std::string& routine) const {
    return folder.path / "corpus" / routine / "recording.json";
  }
};

TEST_F(Record, CheckReplaysItWithoutTheBinaryAndSaysSo) {
  for (const char* routine : {"toy.award", "toy.sum"}) {
    expect(record(routine), 0, "recording.json");
    EXPECT_LT(fs::file_size(path_of(routine)), 10'000U);
    const auto result = json_of(without_exe({"check", "--json", routine}))["routines"][0];
    EXPECT_EQ(result["verdict"], "agree");
    EXPECT_EQ(result["provenance"], "recording");
    EXPECT_GT(result["cases"], 30);
    EXPECT_EQ(result["coverage"]["directions_covered"], result["coverage"]["directions"]);
  }
  expect(without_exe({"replay", "toy.award", "points=1234", "score=77"}), 3,
         "no recording of this case");
  expect(without_exe({"sweep", "toy.award", "--over", "points"}), 2, "needs its binary");
}

TEST_F(Record, CatchesWrongPorts) {
  ASSERT_EQ(record("toy.award").code, 0);
  for (const char* variant : {"boundary", "pitch", "reset"}) {
    expect(without_exe({"check", "toy.award"}, variant), 1, "toy.award diverges");
  }
}

TEST_F(Record, LeavesOutGarbageInPadding) {
  expect(record("toy.flag"), 0, "recording.json");
  expect(without_exe({"check", "toy.flag"}, "reset"), 1, "toy.flag diverges");
}

TEST_F(Record, KeepsSavedCases) {
  fs::create_directories(path_of("toy.quarter").parent_path());
  std::ofstream(path_of("toy.quarter").replace_filename("odd.case"))
      << "doppel case 1\nroutine = toy.quarter\nx = -12345\nend\n";
  ASSERT_EQ(record("toy.quarter").code, 0);
  expect(without_exe({"replay", "toy.quarter"}), 0, "both returned -3086");
}

TEST_F(Record, HoldsNoNeighbouringBytesOfTheImage) {
  ASSERT_EQ(record("toy.award").code, 0);
  const std::string text = content_of(path_of("toy.award"));
  EXPECT_THAT(text, HasSubstr("\"writes\":\"402000:"));
  EXPECT_THAT(text, Not(HasSubstr("534543524554")));
}

TEST_F(Record, OneThatNoLongerFitsIsAnError) {
  ASSERT_EQ(record("toy.award").code, 0);
  expect(without_exe({"check", "toy.award"}, "renamed"), 2, "changed in its inputs");
  expect(without_exe({"check", "toy.award"}, "precision"), 2, "changed in its control word");
  expect(without_exe({"check", "toy.award"}, "narrow"), 2, "points has narrowed");
  expect(without_exe({"check", "toy.award"}, "wider"), 0, "recording");
  fs::copy(path_of("toy.award").parent_path(), path_of("toy.sum").parent_path());
  expect(without_exe({"check", "toy.sum"}), 2, "a recording of toy.award");
}

TEST_F(Record, DamageIsAnErrorButAnotherLayoutIsNot) {
  ASSERT_EQ(record("toy.quarter").code, 0);
  const std::string text = content_of(path_of("toy.quarter"));
  const auto check_with = [&](const std::string& content) {
    std::ofstream(path_of("toy.quarter")) << content;
    return without_exe({"check", "toy.quarter"});
  };
  expect(check_with(""), 2, "is damaged");
  expect(check_with(text.substr(0, text.size() / 2)), 2, "is damaged");
  expect(check_with(std::string(100'000, '[') + std::string(100'000, ']')), 2, "is damaged");
  expect(check_with(replaced(text, "\"result\":\"00", "\"result\":\"01")), 2, "checksum");
  expect(check_with(replaced(text, "\"version\": 2", "\"version\": 3")), 2, "version 3");
  expect(check_with("\xEF\xBB\xBF" + replaced(nlohmann::json::parse(text).dump(4), "\n", "\r\n")),
         0, "agree");
}

TEST_F(Record, RefusesWhatWouldNotReplay) {
  expect(record("toy.quarter", "shift"), 1, "diverges");
  expect(record("toy.spoil"), 2, "writes to 0x402004, which no global covers");
  expect(record("toy.peek"), 2, "not with the recording alone");
  expect(without_exe({"record", "toy.sum"}), 2, "needs toy.exe");
  EXPECT_TRUE(fs::is_empty(folder.path / "corpus"));
}

class Sweep : public Toy {
 protected:
  [[nodiscard]] nlohmann::json sweep(std::vector<std::string> words, int code = 0,
                                     const std::string& variant = "") const {
    words.insert(words.begin(), {"sweep", "--json"});
    const Ran ran = toy(words, variant);
    EXPECT_EQ(ran.code, code) << ran;
    return json_of(ran);
  }
};

TEST_F(Sweep, RunsEveryInputOnce) {
  const auto report = sweep({"toy.divide"});
  EXPECT_EQ(report["exhaustive"], true);
  EXPECT_EQ(report["cases"], 256 * 255);
  EXPECT_EQ(report["out_of_domain"], 256);
  EXPECT_TRUE(report["held"].empty());
}

TEST_F(Sweep, FindsADivergenceAtTheLastInput) {
  const auto report = sweep({"toy.quarter"}, 1, "needle");
  EXPECT_EQ(report["exhaustive"], false);
  EXPECT_EQ(report["divergence"]["inputs"][0], "x = 32767");
  EXPECT_EQ(sweep({"toy.quarter"}, 1, "needle")["exhaustive"], false);
  expect(toy({"sweep", "toy.quarter", "--restart"}, "exit"), 1, "the port ended its process");
}

TEST_F(Sweep, IsExhaustiveOnlyWhenEveryShardHasFinished) {
  EXPECT_EQ(sweep({"toy.quarter", "--shard", "3/3"})["exhaustive"], false);
  EXPECT_EQ(sweep({"toy.quarter", "--shard", "1/3"})["shards_left"], std::vector{2});
  const auto last = sweep({"toy.quarter", "--shard", "2/3"});
  EXPECT_EQ(last["exhaustive"], true);
  EXPECT_EQ(last["cases"], 65536);
}

TEST_F(Sweep, RunsOnlyWhatIsLeft) {
  EXPECT_EQ(sweep({"toy.quarter", "--shard", "2/4"})["run_now"], 16384);
  EXPECT_EQ(sweep({"toy.quarter"})["run_now"], 65536 - 16384);
  EXPECT_EQ(sweep({"toy.quarter"})["run_now"], 0);
  EXPECT_EQ(sweep({"toy.quarter", "--restart"})["run_now"], 65536);
}

TEST_F(Sweep, ProgressIsTiedToTheBinaryTheProgramAndTheHeldValues) {
  const std::vector<std::string> words{"sweep", "--json",  "toy.divide",
                                       "b=3",   "--state", folder / "state"};
  const auto run_now = [&](const std::string& suite, const std::string& exe) {
    std::vector<std::string> all{suite};
    all.append_range(words);
    return json_of(run(all, {"DOPPEL_EXE_TOY=" + exe}))["run_now"];
  };
  const auto changed_copy = [&](const char* from, const char* name) {
    fs::copy(from, folder / name);
    std::ofstream(folder / name, std::ios::app) << '\0';
    return folder / name;
  };
  EXPECT_EQ(run_now(TOY_SUITE, TOY_EXE), 256);
  EXPECT_EQ(run_now(TOY_SUITE, TOY_EXE), 0);
  EXPECT_EQ(run_now(TOY_SUITE, changed_copy(TOY_EXE, "other.exe")), 256);
  EXPECT_EQ(run_now(changed_copy(TOY_SUITE, "other"), TOY_EXE), 256);
  EXPECT_EQ(sweep({"toy.divide", "b=4", "--state", folder / "state"})["run_now"], 256);

  for (const fs::path& file : fs::directory_iterator(folder / "state")) {
    const std::string text = replaced(content_of(file), "end 256", "end 255");
    std::ofstream(file) << text;
  }
  expect(toy(words), 2, "is damaged");
}

TEST_F(Sweep, SaysWhatWasHeld) {
  const Ran ran = toy({"sweep", "toy.award", "--over", "points", "score=500"});
  expect(ran, 0, "points: -2000 to 2000 (4001 values)");
  EXPECT_THAT(ran.out, HasSubstr("score = 500"));
  EXPECT_THAT(ran.out, HasSubstr("with the others held"));
}

TEST_F(Sweep, HoldsGlobalsWhereAllInputsAreTooMany) {
  const auto report = sweep({"toy.award", "--shard", "1/4096"});
  EXPECT_EQ(report["held"], std::vector<std::string>{"score = 0"});
  EXPECT_EQ(report["inputs"], 4001 * 256);
}

TEST_F(Sweep, OneThatComparesNothingIsInconclusive) {
  EXPECT_EQ(sweep({"toy.divide", "b=0"}, 3)["exhaustive"], false);
}

TEST_F(Sweep, RefusesWhatItCannotFinish) {
  expect(toy({"sweep", "toy.award", "--over", "*"}), 2, "over 2^47");
  expect(toy({"sweep", "toy.sum"}), 2, "cannot be swept");
  expect(toy({"sweep", "toy.award", "--over", "pionts"}), 2, "did you mean points?");
  for (const char* shard : {"5/4", "1/0", "1", "-1/4", "1/4x"}) {
    expect(toy({"sweep", "toy.quarter", "--shard=" + std::string(shard)}), 2, "--shard takes");
  }
}

}  // namespace
}  // namespace doppel::test
