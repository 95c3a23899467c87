// `fuzz`, `corpus` and the standalone fuzzers, through their command lines.

#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <sstream>

#include "emu/support/files.hpp"
#include "harness/fuzz/features.hpp"
#include "harness/judge/pair.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/random.hpp"
#include "tests/cli/run.hpp"
#include "tests/subjects.hpp"

namespace doppel::test {
namespace {

namespace fs = std::filesystem;

const std::string suite = DOPPEL_BINARY_DIR "/tests/bin/wrong_ports";

/// The files in the whole lines "finding: ROUTINE: WHAT: FILE".
std::set<fs::path> announced_in(const std::string& output) {
  std::set<fs::path> files;
  std::istringstream lines(output.substr(0, output.rfind('\n') + 1));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("finding: ")) files.insert(line.substr(line.rfind(": ") + 2));
  }
  return files;
}

/// A run in a process group of its own, as a shell starts one.
class Background {
 public:
  explicit Background(std::vector<std::string> words) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    std::array<int, 2> ends{};
    EXPECT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
    // Orphaned workers become this process's children, so that it can see them end.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (id = ::fork(); id == 0) {
      ::setpgid(0, 0);
      ::dup2(ends[1], STDOUT_FILENO);
      ::execv(arguments[0], arguments.data());
      ::_exit(127);
    }
    ::setpgid(id, id);
    ::close(ends[1]);
    pipe_ = ends[0];
  }

  /// Waits for more output. False at its end.
  bool read() {
    std::array<char, 4096> block{};
    const ssize_t count = ::read(pipe_, block.data(), block.size());
    if (count > 0) output.append(block.data(), static_cast<std::size_t>(count));
    return count > 0;
  }

  /// The wait status, once the workers too have ended.
  int finish() {
    while (read()) continue;
    ::close(pipe_);
    int status = 0;
    ::waitpid(id, &status, 0);
    for (int tries = 0; ::waitpid(-id, nullptr, WNOHANG) >= 0; ++tries) {
      if (tries == 2000) ADD_FAILURE() << "a worker outlived its parent: " << ::kill(-id, SIGKILL);
      ::usleep(2000);
    }
    return status;
  }

  pid_t id;
  std::string output;

 private:
  int pipe_;
};

class Fuzz : public testing::Test {
 protected:
  [[nodiscard]] std::vector<std::string> command(std::vector<std::string> words) const {
    words.insert(words.begin(), suite);
    words.insert(words.end(), {"--corpus", corpus});
    return words;
  }

  /// Gives a busy machine more time: runs again, resuming, until `is_enough`.
  template <class Test>
  Ran fuzz_until(std::vector<std::string> words, Test is_enough) const {
    words.insert(words.begin(), {"fuzz", "--time", "0.4", "--jobs", "2"});
    Ran ran = run(command(words));
    for (int tries = 0; tries < 30 && !is_enough(ran); ++tries) ran = run(command(words));
    return ran;
  }

  /// Every file in the corpus is a whole case, and each of `findings` is there and diverges.
  void expect_sound(const std::string& routine, std::set<fs::path> findings) const {
    Pair pair(subject_named(routine));
    std::error_code missing;
    for (const auto& entry : fs::recursive_directory_iterator(corpus, missing)) {
      if (entry.is_directory() || entry.path().filename() == ".binary") continue;
      ASSERT_EQ(entry.path().extension(), ".case") << entry.path();
      const ParsedCase parsed = load_case(pair.world, entry.path());
      ASSERT_TRUE(parsed.notes.empty()) << entry.path() << parsed.notes[0];
      if (findings.erase(entry.path()) > 0)
        ASSERT_EQ(pair.judge(parsed.values).verdict, Verdict::diverge);
    }
    EXPECT_TRUE(findings.empty()) << *findings.begin() << " is lost";
  }

  static std::set<Feature> features_of(const fs::path& root, const std::string& routine) {
    Pair pair(subject_named(routine));
    std::set<Feature> features;
    for (const fs::path& file : saved_cases(root / routine / "seeds")) {
      measure(pair, load_case(pair.world, file).values).adds_to(features);
    }
    return features;
  }

  TemporaryFolder folder;
  std::string corpus = folder / "my corpus";
};

TEST_F(Fuzz, PassesARightPortAndResumesFromItsSeeds) {
  const auto gains_nothing = [](const Ran& ran) {
    return ran.out.contains("\"directions_covered\": 10") && ran.out.contains("\"new_seeds\": 0");
  };
  const Ran ran = fuzz_until({"mmo.angle", "--json"}, gains_nothing);
  EXPECT_EQ(ran.code, 0) << ran;
  EXPECT_TRUE(gains_nothing(ran)) << ran;
  EXPECT_FALSE(saved_cases(corpus).empty());
  expect_sound("mmo.angle", {});
}

TEST_F(Fuzz, CatchesEachWrongPort) {
  for (const char* routine :
       {"wrong.shift", "wrong.mask", "wrong.edge", "wrong.widened", "wrong.stray_write"}) {
    corpus = folder / routine;
    const Ran ran = fuzz_until({routine}, [](const Ran& each) { return each.code != 0; });
    EXPECT_EQ(ran.code, 1) << ran;
    EXPECT_TRUE(ran.out.contains(" replay ")) << ran;
    EXPECT_FALSE(announced_in(ran.out).empty()) << ran;
    expect_sound(routine, announced_in(ran.out));
  }
}

TEST_F(Fuzz, CarriesOnAfterPortsThatCrashOrEndTheProcess) {
  const auto has_both = [](const Ran& ran) {
    return ran.out.contains("finding: broken.crash: the port crashed") &&
           ran.out.contains("finding: broken.dies: the port's process was killed by SIGKILL");
  };
  const Ran ran = fuzz_until({"broken.crash", "broken.dies", "mmo.angle"}, has_both);
  EXPECT_EQ(ran.code, 1) << ran;
  EXPECT_TRUE(has_both(ran)) << ran;
  EXPECT_TRUE(ran.out.contains("  agree\n")) << ran;
}

TEST_F(Fuzz, KeepsAFewFindingsACauseUnlessAskedForMore) {
  for (int round = 0; round < 2; ++round) run(command({"fuzz", "wrong.mask", "--time", "0.3"}));
  const fs::path findings = fs::path(corpus) / "wrong.mask/findings";
  EXPECT_GE(saved_cases(findings).size(), 1U);
  EXPECT_LE(saved_cases(findings).size(), 30U);
  const auto has_many = [&](const Ran&) { return saved_cases(findings).size() >= 500; };
  const Ran ran = fuzz_until({"wrong.mask", "--max-findings", "500"}, has_many);
  EXPECT_TRUE(has_many(ran));
}

TEST_F(Fuzz, LosesNoAnnouncedFindingToTwentyKills) {
  Random random(1);
  std::set<fs::path> announced;
  std::size_t total = 0;
  for (int round = 0; round < 20; ++round) {
    // Every other run resumes from what a kill left.
    if (round % 2 == 0) corpus = folder / std::to_string(round), announced = {};
    Background fuzzer(
        command({"fuzz", "wrong.mask", "--time", "60", "--jobs", "3", "--max-findings", "100000"}));
    if (round % 5 != 0) ASSERT_TRUE(fuzzer.read());
    ::usleep(static_cast<useconds_t>(random.below(100'000)));
    ::kill(random.one_in(2) ? fuzzer.id : -fuzzer.id, SIGKILL);
    EXPECT_TRUE(WIFSIGNALED(fuzzer.finish()));
    total += announced_in(fuzzer.output).size();
    announced.merge(announced_in(fuzzer.output));
    expect_sound("wrong.mask", announced);
  }
  EXPECT_GE(total, 16U);
}

TEST_F(Fuzz, TwoRunsShareACorpusAndEndOnCtrlC) {
  const auto words = command({"fuzz", "wrong.mask", "--time", "500", "--jobs", "2"});
  std::array runs{Background(words), Background(words)};
  for (Background& fuzzer : runs) EXPECT_TRUE(fuzzer.read());
  for (const Background& fuzzer : runs) ::kill(-fuzzer.id, SIGINT);
  for (Background& fuzzer : runs) {
    EXPECT_EQ(fuzzer.finish(), W_EXITCODE(1, 0));
    EXPECT_TRUE(fuzzer.output.contains("1 of 1 routines fuzzed")) << fuzzer.output;
  }
  expect_sound("wrong.mask", announced_in(runs[0].output + runs[1].output));
}

TEST_F(Fuzz, PrintsAFindingThatItCannotSave) {
  write_file(fs::path(corpus) / "wrong.mask/findings", "a file in the folder's place");
  const Ran ran = fuzz_until({"wrong.mask"}, [](const Ran& each) { return each.code != 0; });
  EXPECT_EQ(ran.code, 1) << ran;
  const std::size_t start = ran.out.find("doppel case 1");
  ASSERT_NE(start, std::string::npos) << ran;
  Pair pair(subject_named("wrong.mask"));
  const std::string text = ran.out.substr(start, ran.out.find("\nend\n") + 5 - start);
  EXPECT_EQ(pair.judge(parse_case(pair.world, text, "output").values).verdict, Verdict::diverge);
}

TEST_F(Fuzz, IsInconclusiveWithOnlyARecording) {
  const Ran ran =
      run({DOPPEL_BINARY_DIR "/bin/doppel", "fuzz", "goldminer"}, {"DOPPEL_EXE_GOLDMINER="});
  EXPECT_EQ(ran.code, 3) << ran;
  EXPECT_TRUE(ran.out.contains("not fuzzed")) << ran;
}

TEST_F(Fuzz, RefusesBadOptionsAndDamagedSeeds) {
  for (const char* option : {"--time", "--jobs", "--max-findings"}) {
    EXPECT_EQ(run(command({"fuzz", "mmo.angle", option, "0"})).code, 2) << option;
  }
  EXPECT_EQ(run(command({"corpus", "merge", "--from", folder / "nowhere"})).code, 2);
  write_file(fs::path(corpus) / "mmo.angle/seeds/cut.case", "doppel ca");
  const Ran ran = run(command({"fuzz", "mmo.angle", "--time", "0.1"}));
  EXPECT_EQ(ran.code, 2) << ran;
  EXPECT_TRUE(ran.out.contains("cut.case:1:")) << ran;
}

TEST_F(Fuzz, MinimisingAndMergingKeepCoverageAndFindings) {
  const fs::path other = folder / "other";
  {
    const Pair pair(subject_named("mmo.angle"));
    const auto save = [&](int angle, const char* part) {
      const Case values = parse_case(pair.world, "angle = " + std::to_string(angle), "test").values;
      save_case(pair.schema, values, other / "mmo.angle" / part);
    };
    for (int angle = 0; angle < 256; angle += 5) save(angle, "seeds");
    save(1, "findings");
    save(2, "");
  }
  const std::set<Feature> all = features_of(other, "mmo.angle");
  const Ran merged = run(command({"corpus", "merge", "mmo.angle", "--from", other}));
  EXPECT_EQ(merged.code, 0) << merged;
  const Ran minimised = run({suite, "corpus", "minimise", "mmo.angle", "--corpus", other});
  EXPECT_EQ(minimised.code, 0) << minimised;
  for (const fs::path& root : {other, fs::path(corpus)}) {
    EXPECT_TRUE(std::ranges::includes(features_of(root, "mmo.angle"), all)) << root;
    const std::size_t seeds = saved_cases(root / "mmo.angle/seeds").size();
    EXPECT_LE(seeds, 6U);
    EXPECT_EQ(saved_cases(root / "mmo.angle/findings").size(), 1U);
    EXPECT_EQ(saved_cases(root).size(), seeds + 2);
  }
}

TEST_F(Fuzz, AStandaloneFuzzersCrashFileReplays) {
  const Ran crashed = run({DOPPEL_BINARY_DIR "/tests/bin/wrong_ports-libfuzzer", "-seed=1",
                           "-runs=1000000", "-exact_artifact_path=" + folder / "crash-1"},
                          {"DOPPEL_ROUTINE=wrong.mask"});
  EXPECT_EQ(crashed.code, 77) << crashed;
  EXPECT_TRUE(crashed.err.contains("wrong.mask diverges")) << crashed;
  Pair pair(subject_named("wrong.mask"));
  EXPECT_EQ(pair.judge(load_case(pair.world, folder / "crash-1").values).verdict, Verdict::diverge);
}

TEST_F(Fuzz, ClusterFuzzLitesProgramsRunFromAnotherFolder) {
  const Ran built =
      run({DOPPEL_SOURCE_DIR "/.clusterfuzzlite/build.sh"},
          {"OUT=" + folder / "out", "WORK=" + folder / "work", "DOPPEL_BUILD=" DOPPEL_BINARY_DIR});
  ASSERT_EQ(built.code, 0) << built;
  const fs::path moved = folder / "moved here";
  fs::rename(folder / "out", moved);
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(moved)) {
    if (entry.is_directory() || entry.path().has_extension()) continue;
    names.insert(entry.path().filename());
    EXPECT_TRUE(fs::exists(entry.path().string() + "_seed_corpus.zip")) << entry.path();
    // The check that OSS-Fuzz makes of a build.
    const Ran ran = run({"env", "-C", folder.path, entry.path(), "-seed=1337", "-runs=4"});
    EXPECT_EQ(ran.code, 0) << entry.path() << ran;
  }
  EXPECT_TRUE(names.contains("mmo-move_step"));
  const Ran ran =
      run({moved / "mmo-angle", "-seed=1", "-runs=2000", folder / "work/seeds/mmo.angle"});
  EXPECT_TRUE(ran.code == 0 && ran.err.contains("Done 2000 runs")) << ran;

  // It is the copy of the original that they read.
  fs::remove(moved / "originals/mmo.exe");
  EXPECT_EQ(run({moved / "mmo-angle", "-runs=4"}).code, 2);
}

}  // namespace
}  // namespace doppel::test
