#include <cmath>
#include <numbers>

#include "doppel/guest/x87.hpp"
#include "emu/call/garbage_cause.hpp"
#include "tests/windows/guest.hpp"

namespace doppel::emu {
namespace {

constexpr double thirty_degrees = std::numbers::pi / 6;

long double result_of(Guest& guest, double x, double y = 0) {
  std::vector<std::uint32_t> words = words_of(x);
  words.append_range(words_of(y));
  guest.call(words);
  return guest.caller->machine.pop_x87();
}

long double result_of(const char* name, const char* library, double x, double y = 0) {
  Guest guest(name, library);
  return result_of(guest, x, y);
}

void call_with_x87(Guest& guest, const std::vector<long double>& values) {
  const Stop& stop = guest.run(guest.import(), {}, [&](Machine& machine) {
    for (const long double value : values) machine.push_x87(value);
  });
  EXPECT_EQ(stop.kind, Stop::Kind::returned) << describe(stop);
}

TEST(Maths, OfOldRuntimesKeepsAllTheBitsOfTheX87) {
  const long double sine = result_of("sin", "msvcrt.dll", thirty_degrees);
  EXPECT_EQ(sine, fsin(thirty_degrees));
  EXPECT_EQ(static_cast<double>(sine * 34), 17);
  EXPECT_LT(static_cast<double>(result_of("sin", "msvcr90.dll", thirty_degrees) * 34), 17);

  Guest guest("_CIcos");
  call_with_x87(guest, {1 + 0x1p-60L});
  EXPECT_EQ(guest.caller->machine.pop_x87(), fcos(1 + 0x1p-60L));
  EXPECT_EQ(result_of("tan", "msvcr71.dll", 1), fptan(1));
}

TEST(Maths, GivesADoubleUnderDirect3dsControlWord) {
  Guest guest(Import{"msvcrt.dll", "sin"}, 0x007F);
  EXPECT_EQ(result_of(guest, 1), static_cast<double>(fsin(1)));
  Guest root(Import{"msvcrt.dll", "sqrt"}, 0x007F);
  EXPECT_EQ(result_of(root, 2), std::sqrt(2.0F));
}

TEST(Maths, TakesTwoX87ArgumentsInOrder) {
  Guest guest("_CIpow");
  call_with_x87(guest, {2, 10});
  EXPECT_EQ(guest.caller->machine.pop_x87(), 1024);
  EXPECT_EQ(guest.caller->machine.x87_depth(), 0);
}

TEST(Maths, GivesTheIndefiniteOutsideItsDomain) {
  for (const char* library : {"msvcrt.dll", "ucrtbase.dll"}) {
    const auto result = static_cast<double>(result_of("acos", library, 2));
    EXPECT_EQ(std::bit_cast<std::uint64_t>(result), 0xFFF8000000000000) << library;
  }
  EXPECT_TRUE(std::signbit(result_of("fabs", "msvcr71.dll", -NAN)));
  EXPECT_TRUE(std::isnan(result_of("fmod", "msvcr120.dll", 1, INFINITY)));
  EXPECT_EQ(result_of("fmod", "ucrtbase.dll", 1, INFINITY), 1);
}

TEST(Maths, OfNewRuntimesLeavesLargeAnglesToTheX87) {
  EXPECT_EQ(result_of("sin", "ucrtbase.dll", 3e7), fsin(3e7));
  EXPECT_EQ(result_of("sin", "ucrtbase.dll", 1), std::sin(1.0));
}

TEST(Maths, LetsALastBitThatItCannotKnowFollowTheGarbage) {
  // The universal runtime rounds this one to the farther of two doubles.
  const double x = -0.3938661504020677384;
  Guest guest("atan", "ucrtbase.dll");
  const long double first = result_of(guest, x);
  EXPECT_THAT(name_garbage_cause(guest.trace, {}, guest.arena),
              testing::HasSubstr("last bit of atan"));
  guest.garbage = ~0U;
  EXPECT_THAT((std::array{first, result_of(guest, x)}),
              testing::ElementsAre(-0xC01B2FC4F02E8800p-65L, -0xC01B2FC4F02E9000p-65L));
  EXPECT_EQ(result_of(guest, 0), 0);
  EXPECT_FALSE(guest.trace.unsure_call);
}

TEST(Maths, DoesNotGuessUnderAnotherRoundingMode) {
  Guest guest(Import{"ucrtbase.dll", "exp"}, 0x0E7F);
  EXPECT_EQ(guest.try_call(words_of(1)).kind, Stop::Kind::unsupported);
}

TEST(Maths, TakesAndGivesSseRegisters) {
  Guest guest("_libm_sse2_pow_precise", "msvcr120.dll");
  guest.run(guest.import(), {}, [](Machine& machine) {
    machine.set_sse_double(0, 3);
    machine.set_sse_double(1, 4);
  });
  EXPECT_EQ(guest.caller->machine.sse_double(0), 81);
}

TEST(Ftol, TruncatesAllEightyBitsUnlessItIsTheSseForm) {
  const auto truncated = [](const char* name, long double value) {
    Guest guest(name);
    call_with_x87(guest, {value});
    return std::pair(guest.caller->machine.get(eax), guest.caller->machine.get(edx));
  };
  constexpr long double below_one = 1 - 0x1p-60L;
  EXPECT_THAT(truncated("_ftol", below_one), testing::Pair(0, 0));
  EXPECT_THAT(truncated("_ftol2", 0x1p62L + 1), testing::Pair(1, 0x40000000));
  EXPECT_THAT(truncated("_ftol", 1e30L), testing::Pair(0, 0x80000000));
  EXPECT_EQ(truncated("_ftol2_sse", below_one).first, 1);
  EXPECT_EQ(truncated("_ftol2_sse", 0x1p32L).first, 0x80000000);
}

}  // namespace
}  // namespace doppel::emu
