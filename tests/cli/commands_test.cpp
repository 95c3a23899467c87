// The command line as a whole, and list, check, replay and call.

#include <sstream>

#include "tests/cli/toy.hpp"

namespace doppel::test {
namespace {

using Usage = Toy;
using Check = Toy;
using Replay = Toy;

TEST_F(Usage, EveryCommandHasHelpWithAnExample) {
  const std::string help = without_exe({"--help"}).out;
  std::istringstream lines(help.substr(help.find("Commands:")));
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("  ") || line[2] == ' ') continue;
    const std::string command = line.substr(2, line.find(' ', 2) - 2);
    expect(without_exe({command, "--help"}), 0, "Example: toy_suite " + command);
    ++count;
  }
  EXPECT_GE(count, 8U);
  expect(without_exe({"--version"}), 0, "doppel 0.");
}

TEST_F(Usage, SlipsGetSuggestions) {
  expect(without_exe({"chekc"}), 2, "did you mean check?");
  expect(toy({"check", "--case", "5"}), 2, "did you mean --cases?");
  expect(toy({"check", "toy.quartr"}), 2, "did you mean toy.quarter?");
  expect(without_exe({"check", "--exe", "tyo=" TOY_EXE}), 2, "no original is named tyo");
}

TEST_F(Usage, BadValuesAreRefused) {
  expect(without_exe({}), 2, "Commands:");
  for (const char* count : {"-1", "1.5", "ten", "99999999999999999999"}) {
    expect(toy({"check", "--cases", count}), 2, "--cases takes a whole number");
  }
  expect(toy({"check", "--jobs", "0"}), 2, "--jobs");
  expect(without_exe({"check", "--exe", "toy=" + folder / "none.exe"}), 2, "cannot read");
  expect(without_exe({"check", "--exe", TOY_EXE}), 2, "ORIGINAL=PATH");
  expect(without_exe({"check", "toy.sum"}), 2, "--exe toy=PATH");
}

TEST_F(Usage, ListSaysWhereEachOriginalIs) {
  EXPECT_EQ(toy({"list", "--names", "toy.s*"}).out, "toy.spoil\ntoy.sum\n");
  EXPECT_EQ(json_of(toy({"list", "--json", "toy.sum"}))["routines"][0],
            (nlohmann::json{{"name", "toy.sum"},
                            {"original", "toy"},
                            {"path", TOY_EXE},
                            {"address", "0x401140"},
                            {"provenance", "binary"}}));
  expect(without_exe({"list"}), 0, "missing");
}

TEST_F(Check, TheTableShowsWhatWasNotCompared) {
  const Ran ran = toy({"check", "--cases", "1000", "toy.divide", "toy.quarter"});
  expect(ran, 0, "2 of 2 routines agree");
  EXPECT_THAT(ran.out, ::testing::ContainsRegex(
                           "toy.divide +binary +[0-9]+ +5/5 instr.*agree .[0-9]+ out of domain"));
}

TEST_F(Check, ADivergenceCanBeReplayed) {
  const Ran ran = toy({"check", "--json", "toy.quarter"}, "shift");
  ASSERT_EQ(ran.code, 1) << ran;
  const auto divergence = json_of(ran)["routines"][0]["divergence"];
  EXPECT_EQ(divergence["inputs"][0], "x = -1");
  const std::string file = divergence["file"];
  expect(toy({"replay", file}, "shift"), 1, "diverge");
  expect(toy({"replay", std::filesystem::path(file).parent_path()}), 0, "both returned 0");
}

TEST_F(Check, APortThatEndsItsProcessDivergesAndTheOthersStillRun) {
  const Ran ran =
      toy({"check", "--json", "--cases", "100", "--jobs", "1", "toy.quarter", "toy.sum"}, "exit");
  expect(ran, 1, "the port ended its process");
  EXPECT_EQ(json_of(ran)["routines"][0]["verdict"], "diverge");
  EXPECT_EQ(json_of(ran)["routines"][1]["verdict"], "agree");
}

TEST_F(Replay, TakesValuesFromTheCommandLine) {
  expect(toy({"replay", "toy.quarter", "x=-9", "--trace"}), 0, "add eax, 3");
  expect(toy({"replay", "toy.award", "points=7", "score=999"}), 0, "both called beep(pitch = 7)");
  expect(toy({"replay", "toy.quarter", "y=1"}), 2, "no input named y");
  expect(toy({"replay", "toy.quarter", "x=1"}, "exit"), 1, "the port ended its process");
}

TEST_F(Replay, ACaseOutOfDomainDoesNotPass) {
  const Ran ran = toy({"replay", "toy.divide", "a=1", "b=0", "--json"});
  expect(ran, 3, "divide error");
  EXPECT_EQ(json_of(ran)["cases"][0]["verdict"], "out of domain");
}

TEST_F(Replay, NothingToReplayIsAnError) {
  expect(toy({"replay", folder / "none.case"}), 2, "no such file");
  expect(toy({"replay", folder.path}), 2, "holds no saved cases");
}

class Call : public Toy {
 protected:
  static constexpr const char* t32 = DOPPEL_SAMPLES "/t32.exe";
  static constexpr const char* wininst = DOPPEL_SAMPLES "/wininst-9.0.exe";

  [[nodiscard]] Ran call(std::vector<std::string> words) const {
    words.insert(words.begin(), {"call", "--json"});
    return without_exe(words);
  }
  [[nodiscard]] nlohmann::json result(const std::vector<std::string>& words) const {
    const Ran ran = call(words);
    EXPECT_EQ(ran.code, 0) << ran;
    EXPECT_TRUE(json_of(ran)["notes"].empty()) << ran;
    return json_of(ran)["return"];
  }
  void expect_status(const std::vector<std::string>& words, int code, const char* status,
                     const char* text) const {
    const Ran ran = call(words);
    expect(ran, code, text);
    EXPECT_EQ(json_of(ran)["status"], status);
    EXPECT_FALSE(json_of(ran).contains("return"));
  }
};

TEST_F(Call, PassesNumbersAndPointers) {
  EXPECT_EQ(result({t32, "0x40AB60", "str:hello"}), 5);
  EXPECT_EQ(result({t32, "0x40B6F0", "str:a", "str:b"}), -1);
  EXPECT_EQ(result({wininst, "0x4047BA", "--returns", "u32", "u32:1", "str:Wikipedia", "u32:0x9"}),
            0x11E60398);
  EXPECT_EQ(result({TOY_EXE, "0x401040", "--returns", "i8", "i16:-1000"}), 6);
}

TEST_F(Call, KnowsEachConvention) {
  EXPECT_EQ(result({wininst, "0x40CBA0", "--abi", "stdcall", "--returns", "i64", "i64:-70000000000",
                    "i64:7"}),
            -10000000000);
  EXPECT_EQ(result({t32, "0x40E6E0", "--abi", "stdcall", "--returns", "u64",
                    "u64:0xFFFFFFFFFFFFFFFF", "u64:1"}),
            UINT64_MAX);
  EXPECT_EQ(result({wininst, "0x404F7D", "--abi", "edx,ecx", "hex:0300000005000000", "u32:3"}), 6);
  EXPECT_EQ(result({TOY_EXE, "0x401280", "--abi", "fastcall", "i32:1", "i32:10", "i32:100"}), -79);
}

TEST_F(Call, FloatsFollowTheControlWord) {
  EXPECT_EQ(result({TOY_EXE, "0x401200", "--returns", "f64", "f32:1", "f64:3"}), 1.0 / 3);
  EXPECT_EQ(result({TOY_EXE, "0x401200", "--returns", "f64", "--fpu-control", "0x007F", "f32:1",
                    "f64:3"}),
            static_cast<double>(1.0F / 3));
}

TEST_F(Call, ShowsTheBytesThatChanged) {
  const auto report = json_of(call({t32, "0x40B780", "hex:00000000", "hex:00ff0102", "u32:3"}));
  EXPECT_EQ(report["buffers"]["arg1"], "00ff0100");
  EXPECT_EQ(report["points_to"], "arg1+0");
  ASSERT_EQ(report["changed"].size(), 1U);
  EXPECT_EQ(report["changed"][0]["place"], "arg1+1");
  EXPECT_EQ(report["changed"][0]["after"], "ff01");
  expect(without_exe({"call", TOY_EXE, "0x4011C0", "--returns", "void"}), 0,
         "changed 0x402004: 53 -> 01");
}

TEST_F(Call, TellsEachFailureApart) {
  expect_status({t32, "0x40AB60", "u32:0"}, 3, "fault", "unmapped");
  expect_status({t32, "0x40AB60"}, 3, "fault", "more arguments");
  expect_status({TOY_EXE, "0x401080", "u8:1", "u8:0"}, 3, "fault", "divide error");
  expect_status({TOY_EXE, "0x401240", "--budget", "10000"}, 3, "out of budget", "endless loop");
  expect_status({TOY_EXE, "0x401100"}, 3, "unknown code", "int3");
  expect_status({t32, "0x403BE9"}, 3, "unknown import", "GetSystemTimeAsFileTime");
  expect_status({wininst, "0x40CBA0", "i64:6", "i64:3"}, 2, "wrong convention", "--abi stdcall");
  expect_status({TOY_EXE, "0x401200", "f32:1", "f64:3"}, 2, "wrong convention", "--returns f64");
  expect(call({TOY_EXE, "0x4011C0"}), 0, "depends on unset registers");
}

TEST_F(Call, RefusesBadArguments) {
  expect(call({t32, "0x40AB60", "5"}), 2, "needs a type");
  expect(call({t32, "0x40AB60", "u8:256"}), 2, "0 to 255");
  expect(call({t32, "0x40AB60", "hex:abc"}), 2, "pairs of hex digits");
  expect(call({t32, "0x40AB60", "--abi", "ecx,ecx"}), 2, "--abi takes");
  expect(call({t32, "0x40AB60", "--returns", "int"}), 2, "--returns takes");
  EXPECT_EQ(call({t32, "0x10"}).code, 2);
  EXPECT_EQ(call({DOPPEL_SAMPLES "/t64.exe", "0x401000"}).code, 2);
}

}  // namespace
}  // namespace doppel::test
