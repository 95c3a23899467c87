// The commands, on the mmo original: wrong ports, broken ports and a changed EXE.

#include <gmock/gmock.h>

#include "emu/image/image.hpp"
#include "emu/support/files.hpp"
#include "tests/cli/run.hpp"

namespace doppel::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr const char* wrong_ports = DOPPEL_BINARY_DIR "/tests/bin/wrong_ports";

class WrongPort : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(WrongPort, IsCaught) {
  const auto& [driver, mistake] = GetParam();
  const TemporaryFolder folder;
  std::vector<std::string> words{wrong_ports, driver, "wrong." + mistake, "--corpus", folder / ""};
  if (driver == "fuzz") words.insert(words.end(), {"--time", "2", "--jobs", "1"});
  const Ran ran = run(words, {"XDG_CACHE_HOME=" + folder / "cache"});
  EXPECT_EQ(ran.code, 1) << ran;
  EXPECT_THAT(ran.out, HasSubstr("wrong." + mistake));
}

INSTANTIATE_TEST_SUITE_P(
    Drivers, WrongPort,
    testing::Combine(testing::Values("check", "property", "fuzz"),
                     testing::Values("shift", "mask", "edge", "widened", "stray_write")),
    [](const auto& test) { return std::get<0>(test.param) + "_" + std::get<1>(test.param); });

TEST(BrokenPorts, DivergeAndTheOtherRoutinesStillRun) {
  const TemporaryFolder folder;
  const Ran ran =
      run({wrong_ports, "check", "broken", "mmo.angle"}, {"XDG_CACHE_HOME=" + folder / "cache"});
  EXPECT_EQ(ran.code, 1) << ran;
  for (const char* text :
       {"through a null pointer", "did not return", "a signed addition overflows",
        "a stack overflow", "threw: no table", "called exit(0)", "killed by SIGKILL",
        "wrong_ports.cpp:", "7 diverging"}) {
    EXPECT_THAT(ran.out, HasSubstr(text));
  }
  EXPECT_THAT(ran.out, ContainsRegex("mmo.angle +listing[^\n]* agree"));
}

TEST(Divergence, ShowsInputsValuesTheInstructionAndACommandThatReplaysIt) {
  const TemporaryFolder folder;
  const Ran ran =
      run({wrong_ports, "check", "wrong.mask"}, {"XDG_CACHE_HOME=" + folder / "it's a cache"});
  EXPECT_THAT(ran.out, ContainsRegex("[xy] = -32\n"));
  EXPECT_THAT(
      ran.out,
      ContainsRegex("split.cell_.\n +original +-1\n +port +63\n +from +0x4821(74|92) +inc e"));
  const std::size_t start = ran.out.find("replay    ") + 10;
  const Ran replayed = run({"sh", "-c", ran.out.substr(start, ran.out.find('\n', start) - start)});
  EXPECT_EQ(replayed.code, 1) << replayed;
  EXPECT_THAT(replayed.out, HasSubstr("split.cell_"));
}

TEST(ChangedExe, Diverges) {
  const std::string path = DOPPEL_BINARY_DIR "/share/doppel/originals/mmo.exe";
  const emu::Image image = emu::Image::load(path);
  const TemporaryFolder folder;
  for (const auto& [address, byte] : std::initializer_list<std::pair<Address, std::uint8_t>>{
           {0x482116, 0xE8},  // sar eax, 12 becomes shr
           {0x482135, 0x7F},  // jge becomes jg
           {0x48B812, 0x05},  // shl eax, 6 becomes 5
           {0x4822FA, 0xFF},  // cmp edx, 0x2FE becomes 0x2FF
       }) {
    std::string file = read_file(path, emu::Image::size_limit);
    file.at(file.find(as_text(image.from(address).first(12)))) = static_cast<char>(byte);
    write_file(folder / "changed.exe", file);
    const Ran ran =
        run({wrong_ports, "check", "mmo", "--no-corpus", "--exe", "mmo=" + folder / "changed.exe"},
            {"XDG_CACHE_HOME=" + folder / "cache"});
    EXPECT_EQ(ran.code, 1) << ran;
  }
}

}  // namespace
}  // namespace doppel::test
