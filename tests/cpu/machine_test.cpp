#include <gmock/gmock.h>

#include <ranges>

#include "tests/cpu/snippets.hpp"

namespace doppel::emu {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Selections, AreHeldUntilAcceptedOrRejected) {
  for (const char* selection : {"0F92C0", "0F42C1", "1BC0", "83D000", "DAC1"}) {
    SCOPED_TRACE(selection);
    Rig rig;
    Edges& edges = rig.machine.edges;
    rig.load(std::string("D9E8 D9EE 39C8") + selection + "C3");  // fld1; fldz; cmp eax, ecx
    const Choice below{Rig::entry + 6, true};
    const Choice not_below{Rig::entry + 6, false};
    for (std::int32_t run = 0; run < 2; ++run) {
      ASSERT_EQ(rig.call(1, 2).kind, Stop::Kind::returned);
      edges.accept();
    }
    EXPECT_THAT(edges.accepted_outcomes(), ElementsAre(below));
    rig.call(3, 4);
    EXPECT_FALSE(edges.holds_any());
    rig.call(2, 1);
    EXPECT_TRUE(edges.holds_any());
    rig.call(1, 2);
    edges.accept();
    EXPECT_THAT(edges.accepted_outcomes(), ElementsAre(below));
    rig.call(2, 1);
    edges.accept();
    EXPECT_THAT(edges.accepted_outcomes(), ElementsAre(not_below, below));
  }
}

TEST(Selections, AreCountedUntilSomeTimeAfterBothAreAccepted) {
  Rig rig;
  std::array<std::uint8_t, Edges::counter_count> counters{};
  rig.machine.counters = counters.data();
  const auto count_of_equal = [&] {
    counters = {};
    rig.call(5, 5);
    rig.machine.edges.accept();
    EXPECT_EQ(rig.machine.get(Register::eax), 1);
    return counters[rig.machine.edges.find(Edges::key_of({Rig::entry + 2, true})).counter];
  };
  for (std::int32_t round = 0; round < 2; ++round) {
    rig.load("39C8 0F94C0 C3");  // cmp eax, ecx; sete al
    EXPECT_THAT(rig.machine.edges.accepted_outcomes(), IsEmpty());
    for (std::int32_t run = 0; run < 3000; ++run) ASSERT_EQ(count_of_equal(), 1);
    rig.call(5, 6);
    rig.machine.edges.accept();
    EXPECT_EQ(count_of_equal(), 1);
    for (std::int32_t run = 0; run < 3000; ++run) count_of_equal();
    EXPECT_EQ(count_of_equal(), 0);
  }
}

TEST(Selections, CanBeIgnored) {
  Rig rig;
  rig.machine.ignore_outcomes(Rig::entry + 2);
  rig.load("39C8 0F94C0 C3");
  rig.call();
  rig.machine.edges.accept();
  EXPECT_THAT(rig.machine.edges.accepted_outcomes(), IsEmpty());
}

// What a `setcc` stores, and where a branch goes, show what the flags really were.
TEST(Selections, AreThoseOfATraceWhoseFlagsAreRight) {
  Trace trace;
  Rig traced({.trace = &trace});
  Rig quick;
  Dice dice(1);
  std::size_t outcomes = 0;
  for (std::uint64_t round = 0; round < 500; ++round) {
    const Code code = SnippetWriter(dice).write();
    trace.clear();
    for (Rig* rig : {&traced, &quick}) {
      rig->load(code);
      Dice inputs(round);
      // The flags that a run starts with are left over from the one before.
      rig->machine.begin(0, true);
      run_snippet(*rig, inputs);
      rig->machine.edges.accept();
    }
    std::set<Choice> expected;
    for (std::size_t index = 0; index < trace.steps.size(); ++index) {
      const Step& step = trace.steps[index];
      const Instruction& instruction = *step.instruction;
      if (!instruction.condition) continue;
      const bool held = holds(*instruction.condition, step.eflags);
      if (instruction.selects()) expected.insert({instruction.address, held});
      if (index + 1 == trace.steps.size()) break;
      const Step& next = trace.steps[index + 1];
      if (instruction.op == Op::jcc) {
        ASSERT_EQ(next.instruction->address, held ? instruction.target : instruction.next());
      } else if (instruction.op == Op::setcc && !instruction.operands[0].base) {
        ASSERT_EQ(trace.value_of(next, instruction.operands[0]), held);
      }
    }
    ASSERT_EQ(quick.machine.edges.accepted_outcomes(), expected) << "round " << round;
    ASSERT_EQ(traced.machine.edges.accepted_outcomes(), expected);
    outcomes += expected.size();
  }
  EXPECT_GT(outcomes, 300);
}

TEST(Registers, ThatAreSetInPlaceAreThoseThatTheCodeUses) {
  Rig rig;
  rig.load("60 61 40 41 42 43 45 46 47 C3");  // pushad; popad; inc of all but ESP
  // The first run starts the engine, and the later ones go on inside it.
  for (std::uint32_t run = 0; run < 3; ++run) {
    rig.begin();
    const Address top{rig.machine.get(Register::esp)};
    const auto value_for = [&](Register reg) {
      return 0xFFFFFFFF - 0x100 * run - std::to_underlying(reg);
    };
    auto others =
        all_registers | std::views::filter([](Register reg) { return reg != Register::esp; });
    for (const Register reg : others) rig.machine.set(reg, value_for(reg));
    ASSERT_EQ(rig.machine.run(Rig::entry).kind, Stop::Kind::returned);
    for (const Register reg : others) {
      EXPECT_EQ(rig.memory.read<std::uint32_t>(top - 4 - 4U * std::to_underlying(reg)),
                value_for(reg));
      EXPECT_EQ(rig.machine.get(reg), value_for(reg) + 1);
    }
  }
}

TEST(FloatModes, ShowWhatTheCodeLeftAndStartAfresh) {
  Rig rig;
  const FloatModes initial = rig.machine.initial_float_modes();
  for (const auto& [code, modes] : std::initializer_list<std::pair<const char*, FloatModes>>{
           {"C3", {0x027F, 0x1F80}},
           {"687F0E0000 D92C24 58 C3", {0x0E7F, 0x1F80}},    // push 0xE7F; fldcw [esp]
           {"68A17F0000 0FAE1424 58 C3", {0x027F, 0x7F80}},  // push 0x7FA1; ldmxcsr [esp]
           {"DBE3 C3", {0x037F, 0x1F80}},                    // fninit
           {"DD7424 80 C3", {0x037F, 0x1F80}},               // fnsave [esp - 128]
           {"D9E8 DDD8 C3", initial},
       }) {
    rig.load(code);
    ASSERT_EQ(rig.call().kind, Stop::Kind::returned) << code;
    EXPECT_EQ(rig.machine.float_modes(), modes) << code;
  }
}

}  // namespace
}  // namespace doppel::emu
