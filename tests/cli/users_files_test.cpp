// No command may damage a user's files, pass without having read them, or blame the port for the
// machine.

#include <sys/stat.h>

#include "emu/support/files.hpp"
#include "tests/cli/toy.hpp"

namespace doppel::test {
namespace {

namespace fs = std::filesystem;

class UsersFiles : public Toy {
 protected:
  static std::string text_of(const fs::path& path) { return read_file(path, 1 << 24); }

  /// toy.exe with a byte more, which changes nothing but its hash.
  [[nodiscard]] std::string another_binary() const {
    write_file(folder / "other.exe", text_of(TOY_EXE) + '\0');
    return "toy=" + folder / "other.exe";
  }
  /// Runs the suite from a shell, after `setup`.
  [[nodiscard]] Ran in_shell(const std::string& setup,
                             const std::vector<std::string>& words) const {
    std::vector<std::string> line{"bash", "-c", setup + R"(; exec "$0" "$@")", TOY_SUITE};
    line.append_range(words);
    return run(line, {"DOPPEL_EXE_TOY=" TOY_EXE, "DOPPEL_CORPUS=" + folder / "corpus",
                      "XDG_CACHE_HOME=" + folder / "cache"});
  }

  const fs::path of_quarter = folder.path / "corpus" / "toy.quarter";
  const std::string written_by_hand =
      "doppel case 1\nroutine = toy.quarter\n# From the bug report.\nx = -5\nend\n";
};

TEST_F(UsersFiles, AReportGoesThroughALink) {
  write_file(folder / "real.html", "old");
  fs::create_symlink("real.html", folder / "link.html");
  expect(toy({"report", "toy.quarter", "--cases", "100", "--output", folder / "link.html"}), 0,
         "agree");
  EXPECT_TRUE(fs::is_symlink(folder / "link.html"));
  EXPECT_THAT(text_of(folder / "real.html"), HasSubstr("toy.quarter"));
}

TEST_F(UsersFiles, AReportNeverReplacesAnInput) {
  const std::string exe = another_binary();
  write_file(of_quarter / "mine.case", written_by_hand);
  for (const std::string& input : {folder / "other.exe", (of_quarter / "mine.case").string()}) {
    const std::string before = text_of(input);
    expect(without_exe({"report", "toy.sum", "--cases", "100", "--exe", exe, "--output", input}), 2,
           input);
    expect(without_exe({"report", "toy.sum", "--cases", "100", "--exe", exe, "--output",
                        folder / "out.html", "--junit", input}),
           2, input);
    EXPECT_EQ(text_of(input), before);
  }
}

TEST_F(UsersFiles, MinimisingRemovesOnlyWhatDoppelWrote) {
  expect(toy({"fuzz", "toy.quarter", "--time", "1", "--jobs", "1"}), 0, "toy.quarter");
  const std::map<std::string, std::string> own{
      {"crash-notes.md", "# Notes"}, {"crash-1.png", "\x89PNG"}, {"mine.case", written_by_hand}};
  for (const auto& [name, text] : own) write_file(of_quarter / "seeds" / name, text);
  const std::string spare = "doppel case 1\nroutine = toy.quarter\nx = 12345\nend\n";
  const fs::path generated = of_quarter / "seeds" / (sha256(spare).substr(0, 16) + ".case");
  write_file(generated, spare);

  expect(toy({"corpus", "minimise", "toy.quarter"}), 0, generated.filename());
  EXPECT_FALSE(fs::exists(generated));
  for (const auto& [name, text] : own) EXPECT_EQ(text_of(of_quarter / "seeds" / name), text);
}

TEST_F(UsersFiles, ACorpusThatWouldReplayNothingIsRefused) {
  write_file(of_quarter / "mine.case", written_by_hand);
  for (const char* command : {"check", "property", "replay"}) {
    expect(toy({command, "toy.quarter", "--corpus", folder / "typo"}), 2, "is not a folder");
    expect(toy({command, "toy.quarter", "--corpus", of_quarter}), 2, "one routine's cases");
  }
  expect(toy({"record", "toy.quarter", "--cases", "100", "--corpus", folder / "new"}), 0,
         "recording.json");
}

TEST_F(UsersFiles, AnotherBinaryDoesNotChangeACorpusUnasked) {
  expect(toy({"record", "toy.quarter", "--cases", "100"}), 0, "recording.json");
  const std::string recording = text_of(of_quarter / "recording.json");
  const std::string exe = another_binary();
  expect(without_exe({"record", "toy.quarter", "--cases", "100", "--exe", exe}), 2,
         "--replace-binary");
  expect(without_exe({"fuzz", "toy.quarter", "--time", "1", "--exe", exe}), 2, "--replace-binary");
  expect(without_exe({"corpus", "minimise", "toy.quarter", "--exe", exe}), 2, "--replace-binary");
  EXPECT_EQ(text_of(of_quarter / "recording.json"), recording);
  EXPECT_FALSE(fs::exists(of_quarter / "seeds"));

  expect(without_exe({"record", "toy.quarter", "--cases", "100", "--exe", exe, "--replace-binary"}),
         0, "recording.json");
  EXPECT_NE(text_of(of_quarter / "recording.json"), recording);
}

TEST_F(UsersFiles, ACaseSavedAfterRecordingIsNotSkipped) {
  expect(toy({"record", "toy.quarter", "--cases", "100", "--size", "500"}), 0, "recording.json");
  write_file(of_quarter / "later.case", "doppel case 1\nroutine = toy.quarter\nx = -23457\nend\n");
  expect(without_exe({"check", "toy.quarter"}), 3, "later.case");
}

TEST_F(UsersFiles, SkippedCasesAreNoPass) {
  write_file(of_quarter / "mine.case", written_by_hand);
  expect(toy({"check", "toy.quarter", "--cases", "100", "--no-corpus"}), 0,
         "no divergence; 1 saved cases were skipped");
}

TEST_F(UsersFiles, SeedsMayGoWhileACheckRuns) {
  for (std::int32_t x = 0; x < 2000; ++x) {
    write_file(of_quarter / "seeds" / (std::to_string(x) + ".case"),
               "doppel case 1\nroutine = toy.quarter\nx = " + std::to_string(x) + "\nend\n");
  }
  expect(in_shell(R"((sleep 0.02; rm -r "$DOPPEL_CORPUS/toy.quarter/seeds") & :)",
                  {"check", "toy.quarter", "--cases", "100"}),
         0, "agree");
}

TEST_F(UsersFiles, AKilledRecordLeavesNothingBehind) {
  fs::create_directory(folder / "tmp");
  const Ran ran = in_shell("export TMPDIR='" + folder / "tmp" + "'; (sleep 0.3; kill -9 $$) & :",
                           {"record", "toy.sum", "--cases", "1000000000"});
  EXPECT_EQ(ran.code, 128 + SIGKILL) << ran;
  EXPECT_TRUE(fs::is_empty(folder / "tmp"));
  EXPECT_TRUE(fs::is_empty(folder / "corpus"));
}

TEST_F(UsersFiles, ALimitOfTheMachineIsNotThePortsFault) {
  const Ran ran = in_shell("ulimit -f 1000", {"check", "toy.quarter", "--cases", "100"});
  EXPECT_NE(ran.code, 1) << ran;
  EXPECT_THAT(ran.out, Not(HasSubstr("diverge")));
}

}  // namespace
}  // namespace doppel::test
