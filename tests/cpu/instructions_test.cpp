// Known answers for what Unicorn gets wrong. Unlike hardware_test.cpp, these run on any host.

#include <gmock/gmock.h>

#include <algorithm>

#include "emu/cpu/refusals.hpp"
#include "tests/cpu/forms.hpp"

namespace doppel::emu {
namespace {

using testing::HasSubstr;

/// Each test runs with and without a trace, since the two hook instructions differently.
class Instructions : public testing::TestWithParam<bool> {
 protected:
  /// Runs the code twice, with ECX pointing at `data` and a `ret` after it.
  Stop run(std::string_view hex, std::string_view data = "") {
    rig.load(std::string(hex) + "C3");
    std::array<Stop, 2> stops;
    for (Stop& stop : stops) {
      std::ranges::copy(from_hex(data), rig.memory.at(Rig::data));
      stop = rig.call(0, Rig::data.value);
    }
    EXPECT_EQ(describe(stops[0]), describe(stops[1]));
    return stops[1];
  }
  std::uint32_t eax_after(std::string_view hex, std::string_view data = "") {
    EXPECT_EQ(describe(run(hex, data)), "returned") << hex;
    return rig.machine.get(Register::eax);
  }
  [[nodiscard]] Code stored(std::size_t size) const {
    return {rig.memory.at(Rig::data), rig.memory.at(Rig::data) + size};
  }

  Trace trace{.step_limit = 0};
  Rig rig{{.trace = GetParam() ? &trace : nullptr}};
};

INSTANTIATE_TEST_SUITE_P(Traced, Instructions, testing::Bool());

TEST_P(Instructions, ThatAreNotExactStopTheMachineByName) {
  for (const auto& [hex, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"C5F1FEC2", "`vpaddd`, which doppel cannot run exactly"},
           {"C5F5FEC2", "`vpaddd`"},
           {"660F3A40C1FF", "`dpps`"},
           {"660F3A41C133", "`dppd`"},
           {"C4E270F5C2", "`bzhi`"},
           {"C4E270F7C2", "`bextr`"},
           {"C4E278F3D9", "`blsi`"},
           {"F0F719", "`lock neg`"},
           {"0F3802C0", "`phaddd`"},
           {"0F0FC19E", "`pfadd`"},
           {"0F0E", "`femms`"},
           {"FF19", "`call`, which doppel cannot run exactly in this form"},  // A far one.
           {"E1FE", "`loope`"},
           {"0FA2", "`cpuid`, whose result differs between CPUs"},
           {"0F31", "`rdtsc`, whose result differs"},
           {"F00FABC1", "no instruction that doppel knows"},  // lock bts ecx, eax
           {"66F00FBAE901", "no instruction that doppel knows"},
       }) {
    const Stop stop = run(std::string("40") + hex);
    EXPECT_EQ(stop.kind, Stop::Kind::unsupported) << hex;
    EXPECT_EQ(stop.at, Rig::entry + 1) << hex;
    EXPECT_THAT(describe(stop), HasSubstr(message));
  }
}

TEST_P(Instructions, ThatOnlyLookLikeALockedBitTestRun) {
  // mov eax, 0xF0000001, whose last byte is a `lock`; bts eax, eax
  EXPECT_EQ(eax_after("B8010000F0 0FABC0"), 0xF0000003);
}

TEST_P(Instructions, ThatSetAnInexactModeStopTheMachine) {
  for (const char* mxcsr : {"809F0000", "C01F0000"}) {
    EXPECT_THAT(describe(run("0FAE11", mxcsr)), HasSubstr("used `ldmxcsr` to set a mode"));
  }
  EXPECT_THAT(describe(run("6800010000 9D")), HasSubstr("used `popfd` to set a mode"));
  // fld dword [ecx]; fstp dword [ecx]; mov eax, [ecx]. The denormal is not flushed.
  EXPECT_EQ(eax_after("D901 D919 8B01", "01000000"), 1);
}

TEST_P(Instructions, AddAndSubtractHorizontallyWithinOneRegister) {
  const char* const numbers = "01000000 02000000 04000000 08000000";
  run("0F1001 660F3802C0 0F1101", numbers);  // phaddd xmm0, xmm0
  EXPECT_EQ(stored(16), from_hex("03000000 0C000000 03000000 0C000000"));
  run("0F1001 660F3806C0 0F1101", numbers);  // phsubd xmm0, xmm0
  EXPECT_EQ(stored(16), from_hex("FFFFFFFF FCFFFFFF FFFFFFFF FCFFFFFF"));
}

TEST_P(Instructions, NoteAnIntegerThatDoesNotFit) {
  const char* const huge = "EC78AD60";  // 1e20
  for (const auto& [store, result] : std::initializer_list<std::pair<std::string, const char*>>{
           {"DF19", "0080"},                  // fistp word
           {"DB19", "00000080"},              // fistp dword
           {"DB09", "00000080"},              // fisttp dword
           {"DD09", "0000000000000080"},      // fisttp qword
           {"DF31", "00000000000000C0FFFF"},  // fbstp
       }) {
    EXPECT_EQ(eax_after("D901" + store + "DFE0", huge), 1) << store;  // fld; store; fnstsw ax
    EXPECT_EQ(stored(from_hex(result).size()), from_hex(result)) << store;
    EXPECT_EQ(eax_after("D901" + store + "DBE2 DFE0", huge), 0) << "after fnclex";
    EXPECT_EQ(eax_after("D9E8" + store + "DFE0"), 0) << "of 1";
  }
}

TEST_P(Instructions, RoundConstantsAsTheModeSays) {
  // The lowest byte of each, rounded down and up.
  for (const auto& [load, down] : std::initializer_list<std::pair<std::string, std::uint32_t>>{
           {"D9E9", 0xFE}, {"D9EA", 0xBB}, {"D9EB", 0x34}, {"D9EC", 0x98}, {"D9ED", 0xAB}}) {
    const std::string code = "D929" + load + "DB39 8A01";  // fldcw; load; fstp tword; mov al
    EXPECT_EQ(eax_after(code, "7F07"), down) << load;
    EXPECT_EQ(eax_after(code, "7F0B"), down + 1) << load;
  }
}

TEST_P(Instructions, ClearTheOtherFlagsWhenTheyCompareReals) {
  // fld1; fldz; mov al, 0x7F; inc al, which sets OF, SF and AF; compare; pushfd; pop eax
  for (const std::string compare : {"DBF1", "DFF1", "DBE9", "DFE9"}) {
    EXPECT_EQ(eax_after("D9E8 D9EE B07F FEC0" + compare + "9C 58"), 0x203) << compare;
  }
}

TEST_P(Instructions, FaultOnAMisalignedVector) {
  // movaps xmm0, [ecx]; movaps xmm0, [ecx + 16]; movups xmm0, [ecx + 4]
  EXPECT_EQ(run("0F2801 0F284110 0F104104").kind, Stop::Kind::returned);
  for (const char* hex : {"0F2801 0F284104", "0F2801 41 0F2901", "0F580504005000"}) {
    const Stop stop = run(hex);
    EXPECT_EQ(stop.kind, Stop::Kind::exception) << hex;
    EXPECT_THAT(describe(stop), HasSubstr("no multiple of 16"));
  }
}

TEST_P(Instructions, ThatTrapEndTheRun) {
  EXPECT_EQ(describe(run("CC")), "reached missing code (int3) at 0x401000");
  EXPECT_THAT(describe(run("CD29")), HasSubstr("raised interrupt 0x29"));
  EXPECT_EQ(describe(run("0F0B")), "ran an invalid instruction at 0x401000");
}

TEST_P(Instructions, CopySegmentRegistersAndReachTheThreadBlock) {
  // push es; mov ax, ds; mov es, ax; mov eax, es:[ecx]; pop es
  EXPECT_EQ(eax_after("06 668CD8 8EC0 268B01 07", "78563412"), 0x12345678);
  for (const char* hex : {"64A118000000", "6467A11800", "0FA0 0FA1 64678B061800"}) {
    EXPECT_EQ(eax_after(hex), Rig::arena.thread_block().begin.value) << hex;
  }
}

// Unicorn aborts the process on some, as it translates them.
TEST(Encodings, ThatAreRefusedAllStopTheMachine) {
  Rig rig;
  std::size_t refused = 0;
  for (const Encoding& encoding :
       encodings_under({"", "F0", "F066", "F3", "C5F9"}, from_hex("01 39 C1 D9 E9 F9"))) {
    Code code = encoding.with({});
    const std::optional<Instruction> instruction = decode(code, Rig::entry);
    const std::optional<Stop> refusal =
        refusal_of(instruction ? &*instruction : nullptr, Rig::entry);
    if (!refusal) continue;
    ++refused;
    code.push_back(0xCC);
    code.push_back(0xCC);
    rig.load(code);
    ASSERT_EQ(describe(rig.call()), describe(*refusal)) << testing::PrintToString(code);
  }
  EXPECT_GT(refused, 10'000);
}

}  // namespace
}  // namespace doppel::emu
