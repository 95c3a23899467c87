#include <gtest/gtest.h>

#include <cmath>

#include "emu/call/caller.hpp"
#include "emu/windows/process.hpp"
#include "harness/support/random.hpp"

namespace doppel::emu {
namespace {

using Kind = Stop::Kind;

class Emulator : public testing::Test {
 protected:
  Emulator() {
    map_system(memory, arena);
    map_image(memory, arena, image);
    caller.emplace(memory, arena, image, Machine::Options{.fpu_control = 0x037F});
  }

  Stop call(const char* name, std::uint32_t argument = 0) {
    memory.take_changes(changes);
    caller->machine.budget = 1'000'000;
    caller->machine.begin(0xCCCCCCCC);
    return caller->call(image.exports.at(name), layout, &argument);
  }

  const Image image = Image::load(DOPPEL_BINARY_DIR "/tests/originals/subjects.exe");
  const Arena arena{image.base};
  const CallLayout layout =
      lay_out(cdecl, std::array{Shape{Shape::Kind::integer, 4}}, {Shape::Kind::integer, 4});
  Memory memory;
  std::optional<Caller> caller;
  Changes changes;
};

TEST_F(Emulator, TellsEachBadEndingFromAReturnAndLeavesNothingBehind) {
  ASSERT_EQ(image.exports.at("globals"), Address{0x440000});
  // Four times, since Unicorn takes the second exception for a double fault and drops the third.
  for (std::uint32_t round = 0; round < 4; ++round) {
    for (const auto& [name, kind, tag] :
         std::initializer_list<std::tuple<const char*, Kind, std::uint32_t>>{
             {"divides", Kind::exception, 0},
             {"invalid", Kind::exception, 6},
             {"halts", Kind::exception, 13},
             {"calls_null", Kind::fetch_fault, 0},
             {"reads_null", Kind::read_fault, 0},
             {"writes_code", Kind::write_fault, 0},
             {"recurses", Kind::write_fault, 0},
             {"spins", Kind::out_of_budget, 0},
             {"traps", Kind::missing_code, 0},
             {"reciprocal", Kind::unsupported, 0},
             {"leaves_direction_set", Kind::returned, 0},
         }) {
      const Stop stop = call(name);
      EXPECT_EQ(stop.kind, kind) << name << ' ' << describe(stop);
      EXPECT_EQ(stop.tag, tag) << name;

      ASSERT_EQ(call("state").kind, Kind::returned) << name;
      EXPECT_TRUE(caller->returned_as_declared(layout)) << name;
      EXPECT_EQ(caller->machine.get(eax), 7)
          << "the direction flag or a global is left over from " << name;
    }
  }
}

// A machine that traces leaves every turn to Unicorn.
TEST_F(Emulator, RepeatsOnTheHostAsUnicornDoes) {
  Trace trace;
  trace.step_limit = 0;
  Caller stepping(memory, arena, image, {.trace = &trace});
  const AddressRange data{arena.objects().begin, arena.objects().begin + 3 * page_size};
  memory.map(data, Memory::readable | Memory::writable);
  memory.map({data.end, data.end + page_size}, Memory::readable);
  Random random(1);
  for (Address at = data.begin; at < data.end + page_size; at = at + 8) {
    const std::uint64_t noise = random.next();
    memory.set(at, &noise, sizeof noise);
  }
  const auto below = [&](std::uint32_t bound) {
    return static_cast<std::uint32_t>(random.below(bound));
  };

  const std::array names{"rep_movsb", "rep_movsd", "rep_stosb", "rep_stosd"};
  std::set<Kind> endings;
  for (std::uint32_t round = 0; round < 2000; ++round) {
    const char* name = random.pick(names);
    const std::uint32_t to = data.begin.value + below(data.size());
    const std::uint32_t from =
        random.one_in(2) ? to - 12 + below(24) : data.begin.value + below(data.size());
    const std::array registers{from, to, below(2U << below(13)),
                               below(~0U) & (random.one_in(8) ? ~0U : ~1U)};
    const std::int64_t budget = random.one_in(4) ? below(300) : 100'000;
    const Address argument = arena.scratch().begin;
    memory.write_scratch(argument, registers);
    const auto run = [&](Caller& by) {
      by.machine.budget = budget;
      by.machine.begin(0xCCCCCCCC);
      const Kind ending = by.call(image.exports.at(name), layout, &argument.value).kind;
      memory.take_changes(changes);
      return std::tuple{
          ending, by.machine.budget, changes,
          ending == Kind::returned
              ? std::array{by.machine.get(esi), by.machine.get(edi), by.machine.get(ecx)}
              : std::array<std::uint32_t, 3>{}};
    };
    const auto expected = run(stepping);
    ASSERT_TRUE(run(*caller) == expected) << name << " in round " << round;
    endings.insert(std::get<0>(expected));
  }
  EXPECT_EQ(endings,
            (std::set{Kind::returned, Kind::read_fault, Kind::write_fault, Kind::out_of_budget}));
}

TEST_F(Emulator, SeesAWrongStackBalance) {
  ASSERT_EQ(call("unbalanced").kind, Kind::returned);
  EXPECT_FALSE(caller->returned_as_declared(layout));
}

TEST_F(Emulator, NamesTheInstructionThatFaulted) {
  EXPECT_EQ(call("divides").at, image.exports.at("divides") + 6);
  EXPECT_EQ(call("traps").at, image.exports.at("traps") + 1);
}

#define ON_HOST(code)                                           \
  [](long double first, long double second) {                   \
    long double result = 0;                                     \
    asm volatile("fldt %2; fldt %1; " code "; fstpt %0; fninit" \
                 : "=m"(result)                                 \
                 : "m"(first), "m"(second));                    \
    return result;                                              \
  }

TEST_F(Emulator, GivesTheHostsResultsForX87FunctionsAt80Bits) {
  const Address operands = arena.scratch().begin;
  Random random(1);
  for (const auto& [name, host] :
       std::initializer_list<std::pair<const char*, long double (*)(long double, long double)>>{
           {"x87_fsin", ON_HOST("fsin")},
           {"x87_fcos", ON_HOST("fcos")},
           {"x87_fsincos", ON_HOST("fsincos; .byte 0xDE, 0xE9")},
           {"x87_fptan", ON_HOST("fptan; fmulp")},
           {"x87_fpatan", ON_HOST("fpatan")},
           {"x87_f2xm1", ON_HOST("f2xm1")},
           {"x87_fyl2x", ON_HOST("fyl2x")},
           {"x87_fyl2xp1", ON_HOST("fyl2xp1")},
           {"x87_fprem", ON_HOST("fprem")},
           {"x87_fprem1", ON_HOST("fprem1")},
       }) {
    for (std::int32_t round = 0; round < 500; ++round) {
      const auto draw = [&](std::int32_t scale) {
        return std::ldexp(static_cast<long double>(random.next()), scale - 64);
      };
      const std::array values{draw(round % 8 * 3 - 8), draw(round % 5 - 6)};
      memory.write_scratch(operands, values);
      ASSERT_EQ(call(name, operands.value).kind, Kind::returned) << name;
      const auto expected =
          std::bit_cast<std::array<std::uint8_t, 16>>(std::array{host(values[0], values[1])});
      ASSERT_EQ(std::memcmp(memory.at(operands), expected.data(), 10), 0)
          << name << ' ' << values[0] << ' ' << values[1];
    }
  }
}

}  // namespace
}  // namespace doppel::emu
