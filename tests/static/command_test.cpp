#include <nlohmann/json.hpp>

#include "emu/support/files.hpp"
#include "tests/cli/run.hpp"
#include "tests/static/fixtures.hpp"

namespace doppel::emu {
namespace {

using nlohmann::json;
using test::Ran;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string dll = fixture_path("O2.dll");
const std::string map = fixture_path("O2.map");

/// Runs the suite that holds the drafts.
Ran doppel(std::vector<std::string> words) {
  words.insert(words.begin(), DOPPEL_BINARY_DIR "/tests/bin/drafts");
  return test::run(words);
}

std::string content(const std::string& path) { return read_file(path, 1 << 20); }

TEST(ScanCommand, ListsByKindWithNames) {
  const Ran ran = doppel({"scan", dll, "roll", "--names", map});
  EXPECT_EQ(ran.code, 0) << ran;
  EXPECT_THAT(ran.out, AllOf(HasSubstr("Imports\n  msvcrt.dll!rand"),
                             HasSubstr("Globals written\n  counter (0x")));
  const json window =
      json::parse(doppel({"scan", sample_path("t32.exe"), "0x401000..0x401009", "--json"}).out);
  EXPECT_EQ(window["instructions"], 3);
  EXPECT_EQ(window["facts"][0]["kind"], "exit");
  EXPECT_EQ(window["facts"][0]["target"], "0x401009");
}

TEST(ScanCommand, AnswersWithAnExitCode) {
  const auto code = [](std::vector<std::string> words) {
    words.insert(words.begin(), {"scan", dll});
    return doppel(words).code;
  };
  EXPECT_EQ(code({"enter_area", "--mentions", "btl_*.cns", "--reaches", "rand"}), 0);
  EXPECT_EQ(code({"enter_area", "--mentions", "btl_*.cns", "--expect", "no"}), 1);
  EXPECT_EQ(code({"enter_area", "--reaches", "rand", "--direct"}), 1);
  EXPECT_EQ(code({"roll", "--mentions", "btl_*.cns", "--expect", "no"}), 0);
  EXPECT_EQ(code({"run_hook", "--reaches", "rand", "--expect", "no"}), 3);
  EXPECT_EQ(code({"roll", "--reaches", "rnad", "--expect", "no"}), 2);
  EXPECT_EQ(code({"roll", "--expect", "no"}), 2);
  const json report =
      json::parse(doppel({"scan", dll, "enter_area", "--reaches", "rand", "--json"}).out);
  EXPECT_EQ(report["questions"][0]["answer"], "yes");
  EXPECT_EQ(report["questions"][0]["path"].size(), 3U);
}

TEST(StaticCommands, RefuseBadInputInOneSentence) {
  for (const char* command : {"scan", "new"}) {
    for (const auto& [words, message] :
         std::vector<std::pair<std::vector<std::string>, const char*>>{
             {{command, "/no/such.exe", "0x401000"}, "No such file"},
             {{command, sample_path("t64.exe"), "0x401000"}, "64-bit"},
             {{command, sample_path("t32.exe"), "0x412000"}, "not in the code"},
             {{command, dll, "enter_aera"}, "did you mean enter_area?"},
             {{command, dll, "roll", "--names", dll}, "not UTF-8"}}) {
      const Ran ran = doppel(words);
      EXPECT_EQ(ran.code, 2) << ran;
      EXPECT_THAT(ran.err, HasSubstr(message));
      EXPECT_EQ(std::ranges::count(ran.err, '\n'), 1) << ran;
    }
    EXPECT_THAT(doppel({command, "--help"}).out, HasSubstr(fmt::format("{} game.exe 0x", command)));
  }
}

TEST(NewCommand, SaysWhatIsAGuess) {
  const Ran ran = doppel({"new", dll, "damage_twice"});
  EXPECT_EQ(ran.code, 0) << ran;
  EXPECT_THAT(ran.out,
              AllOf(HasSubstr("convention: cdecl (certain)"), HasSubstr("arguments: 1 (a guess)"),
                    HasSubstr("std::int32_t field_20;"), HasSubstr(".stub(damage)")));
  const json report = json::parse(doppel({"new", dll, "damage_twice", "--json"}).out);
  EXPECT_EQ(report["prototype"]["arguments"][0]["read"], 36);
  EXPECT_EQ(report["callees"][0]["prototype"]["convention"], "thiscall");
  EXPECT_EQ(report["source"], ran.out);
}

TEST(NewCommand, FollowsAPointerInAStruct) {
  // inflateReset writes through `stream->state`.
  EXPECT_THAT(doppel({"new", sample_path("wininst-9.0.exe"), "0x405458"}).out,
              HasSubstr("ptr<unknown<0x70>> field_1c;"));
}

TEST(NewCommand, KeepsNamesFromBecomingCode) {
  const test::TemporaryFolder folder;
  std::filesystem::copy_file(dll, folder / "9 \"x\".dll");
  const Ran ran = doppel({"new", folder / "9 \"x\".dll", "roll", "--name", "../class\n#error"});
  EXPECT_THAT(ran.out, AllOf(HasSubstr("DOPPEL_ROUTINE(the_9_x, class_error)"),
                             HasSubstr(R"(.file("9 \"x\".dll"))"), Not(HasSubstr("#error"))));
  EXPECT_THAT(doppel({"new", dll, "roll", "--name", "switch"}).out, HasSubstr("the_switch()"));
}

TEST(NewCommand, StartsAProjectAndNeverOverwrites) {
  const test::TemporaryFolder folder;
  std::filesystem::copy_file(dll, folder / "game.dll");
  const auto add = [&](const char* function) {
    return doppel({"new", folder / "game.dll", function, "--project", folder / "port"});
  };
  ASSERT_EQ(add("roll").code, 0);
  EXPECT_THAT(content(folder / "port/CMakeLists.txt"),
              AllOf(HasSubstr("find_package(doppel REQUIRED)"),
                    HasSubstr("doppel_add_suite(game_suite SOURCES ${sources} ORIGINALS \"..\")")));
  EXPECT_THAT(content(folder / "port/game.cpp"), HasSubstr("DOPPEL_ORIGINAL(game)"));
  EXPECT_THAT(content(folder / "port/game.roll.cpp"), HasSubstr("DOPPEL_ROUTINE(game, roll)"));

  const std::array files{"port/CMakeLists.txt", "port/game.cpp", "port/game.roll.cpp"};
  for (const char* file : files) write_file(folder / file, "edited");
  EXPECT_EQ(add("roll").code, 2);
  EXPECT_EQ(add("mix").code, 0);
  EXPECT_THAT(content(folder / "port/game.mix.cpp"), HasSubstr("fastcall"));
  for (const char* file : files) EXPECT_EQ(content(folder / file), "edited");
}

TEST(Drafts, RunAndAreCaughtBeingEmpty) {
  for (const char* routine : {"o2.add_three", "o2.mix", "o2.damage", "o2.damage_twice", "o2.scale",
                              "o2.widen", "o2.clear", "o2.sum_bytes", "o2.roll", "o2.apply",
                              "wininst_9_0.function_4047ba", "wininst_9_0.function_405458"}) {
    const test::TemporaryFolder corpus;
    const Ran ran = doppel({"check", routine, "--cases", "100", "--corpus", corpus.path});
    EXPECT_EQ(ran.code, 1) << ran;
  }
}

}  // namespace
}  // namespace doppel::emu
