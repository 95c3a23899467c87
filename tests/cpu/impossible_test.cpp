#include "emu/analysis/impossible.hpp"

#include <gmock/gmock.h>

#include "emu/analysis/inference.hpp"
#include "emu/support/format.hpp"
#include "tests/cpu/snippets.hpp"

namespace doppel::emu {
namespace {

/// Of the code followed by `jcc +1; nop; ret`: "always", "never" or "either".
std::string verdict_on(std::string_view hex, Condition condition) {
  Code code = from_hex(hex);
  const Address branch = Rig::entry + static_cast<std::uint32_t>(code.size());
  code.append_range(
      Code{static_cast<std::uint8_t>(0x70 + std::to_underlying(condition)), 1, 0x90, 0xC3});
  const Impossible never = impossible_in(flow_of(code), Rig::entry);
  EXPECT_FALSE(never.instructions.contains(branch));
  EXPECT_EQ(never.instructions.contains(branch + 2),
            never.directions.contains({branch, branch + 2}));
  if (never.directions.contains({branch, branch + 2})) return "always";
  return never.directions.contains({branch, branch + 3}) ? "never" : "either";
}

TEST(Impossible, ProvesWhatCompilersLeaveBehindAndNoMore) {
  using enum Condition;
  // "7901C3" is `jns +1; ret`: what follows runs only if the sign is clear.
  for (const auto& [what, code, condition, expected] :
       std::initializer_list<std::tuple<const char*, const char*, Condition, const char*>>{
           {"test clears the carry", "85C9 7901C3", b, "never"},
           {"and the overflow", "21C8", no, "always"},
           {"the same flags", "39C8 7C01C3", ge, "never"},
           {"other flags", "39C8 7C01C3", b, "either"},
           {"the same comparison", "39C8 7C01C3 43 39C8", l, "always"},
           {"swapped", "39C8 7C01C3 43 39C1", g, "always"},
           {"of a changed register", "39C8 7C01C3 40 39C8", l, "either"},
           {"of memory", "837D0805 7501C3 43 837D0805", e, "never"},
           {"after a store beside it", "837D0805 7501C3 894DFC 837D0805", e, "never"},
           {"after a store through a pointer", "837D0805 7501C3 890E 837D0805", e, "either"},
           {"after a call", "83FE05 7501C3 FFD0 83FE05", e, "either"},
           {"through a copy", "8B4508 85C0 7901C3 837D0800", l, "never"},
           {"a mask", "83E007 83F808", a, "never"},
           {"a wider mask", "83E00F 83F808", a, "either"},
           {"movzx", "0FB6C1 3DFF000000", be, "always"},
           {"movsx", "0FBEC1 3DFF000000", be, "either"},
           {"a byte put in a cleared register", "31C0 8A06 85C0", s, "never"},
           {"a remainder after a sign check", "85C0 7901C3 2507000080", ns, "always"},
           {"a remainder without one", "2507000080", ns, "either"},
           {"a loop's counter", "31C0 40 83F864 7CFA 85C0", s, "never"},
           {"x87: unordered sets ZF", "D81E DFE0 9E 7A01C3", e, "always"},
           {"x87: not equal is ordered", "D81E DFE0 F6C440 7401C3 F6C404", ne, "never"},
           {"x87: not below is ordered", "D81E DFE0 DDD8 F6C401 7401C3 F6C405", np, "never"},
           {"x87: fxam is no comparison", "D9E5 DFE0 9E 7A01C3", e, "either"},
           {"SSE: above is ordered", "0F2EC1 7701C3", p, "never"},
           {"SSE: equal may not be", "0F2EC1 7401C3", p, "either"},
           {"SSE, through lahf", "0F2EC1 9F F6C444 7B01C3 F6C401", e, "always"},
           {"code that is also called", "E802000000 31C0 85C0", e, "either"},
       }) {
    EXPECT_EQ(verdict_on(code, condition), expected) << what;
  }
}

TEST(Impossible, ProvesOutcomesOfSelections) {
  // test eax, eax; setb cl; sete dl
  EXPECT_THAT(impossible_in(flow_of(from_hex("85C0 0F92C1 0F94C2 C3")), Rig::entry).outcomes,
              testing::ElementsAre(Choice{Rig::entry + 2, true}));
}

TEST(Impossible, ProvesNothingBesideAJumpThatCouldGoAnywhere) {
  // test eax, eax; jb +2; jmp ecx; ret
  const Impossible never = impossible_in(flow_of(from_hex("85C0 7202 FFE1 C3")), Rig::entry);
  EXPECT_THAT(never.directions, testing::IsEmpty());
  EXPECT_THAT(never.instructions, testing::IsEmpty());
}

/// Checks the steps of the function that a trace starts in, leaving out those of its callees.
void expect_possible(const Trace& trace, const Impossible& never) {
  std::int32_t depth = 0;
  for (std::size_t index = 0; index + 1 < trace.steps.size() && depth >= 0; ++index) {
    const Instruction& instruction = *trace.steps[index].instruction;
    const Address at = instruction.address;
    if (depth == 0) {
      ASSERT_FALSE(never.instructions.contains(at)) << fmt::to_string(at);
      ASSERT_FALSE(never.directions.contains({at, trace.steps[index + 1].instruction->address}))
          << fmt::to_string(at);
      ASSERT_FALSE(
          instruction.selects() &&
          never.outcomes.contains({at, holds(*instruction.condition, trace.steps[index].eflags)}))
          << fmt::to_string(at);
    }
    if (instruction.flow == Flow::call) ++depth;
    if (instruction.flow == Flow::ret) --depth;
  }
}

bool describes(const Knowledge& knowledge, const Step& step) {
  return !(knowledge.flags & FlagSet::with(FlagSet::tested, step.eflags)).empty() &&
         std::ranges::all_of(all_registers, [&](Register reg) {
           const NumberSet value = NumberSet::only(step.registers[std::to_underlying(reg)], 4);
           return !knowledge[reg].intersected(value).empty();
         });
}

/// At every step, something that is inferred has to describe the registers and the flags.
void expect_described(const Trace& trace) {
  std::vector<Knowledge> known(1);
  for (const Step& step : trace.steps) {
    std::vector<Knowledge> after;
    for (Knowledge& knowledge : known) {
      if (!describes(knowledge, step) || after.size() > 200) continue;
      knowledge.flags = FlagSet::with(FlagSet::tested, step.eflags);
      after.append_range(knowledge_after(*step.instruction, knowledge));
    }
    if (after.size() > 200) return;
    ASSERT_FALSE(after.empty()) << "before " << trace.describe(step);
    known = std::move(after);
  }
}

TEST(Impossible, NeverHappensInRandomCode) {
  Trace trace;
  Rig rig({.trace = &trace});
  Dice dice(1);
  std::size_t proved = 0;
  for (std::int32_t round = 0; round < 2000; ++round) {
    const Code code = SnippetWriter(dice).write();
    const ControlFlow flow = flow_of(code);
    std::string listing;
    for (const auto& [address, instruction] : flow.instructions) {
      listing += fmt::format("\n{}  {}", address, instruction.text);
    }
    SCOPED_TRACE(listing);
    const Impossible never = impossible_in(flow, Rig::entry);
    proved += never.directions.size() + never.outcomes.size();
    rig.load(code);
    for (std::int32_t run = 0; run < 20; ++run) {
      trace.clear();
      run_snippet(rig, dice);
      ASSERT_NO_FATAL_FAILURE(expect_possible(trace, never));
      if (run >= 3) continue;
      ASSERT_NO_FATAL_FAILURE(expect_described(trace));
    }
  }
  EXPECT_GT(proved, 1000);
}

TEST(Impossible, NeverHappensInRealCode) {
  for (const char* name : {"t32.exe", "wininst-9.0.exe"}) {
    const Image image = Image::load(fmt::format("{}/{}", DOPPEL_SAMPLES, name));
    Trace trace;
    Rig rig({.trace = &trace});
    map_image(rig.memory, Rig::arena, image);
    Dice dice(1);
    Changes changes;
    std::set<Address> seen{image.entry};
    std::size_t proved = 0;
    for (std::vector<Address> open{image.entry}; !open.empty();) {
      const Address function = open.back();
      open.pop_back();
      const ControlFlow flow = follow(image, function);
      for (const auto& [address, instruction] : flow.instructions) {
        const bool calls = instruction.flow == Flow::call && instruction.target;
        if (calls && seen.insert(*instruction.target).second) open.push_back(*instruction.target);
      }
      const Impossible never = impossible_in(flow, function);
      proved += never.directions.size();
      const auto input = [&] {
        return dice.one_in(2) ? dice.integer() : Rig::data.value + 4 * dice.below(64);
      };
      for (std::int32_t run = 0; run < (never.directions.empty() ? 0 : 200); ++run) {
        trace.clear();
        rig.begin();
        const Address top{rig.machine.get(Register::esp)};
        for (std::uint32_t at = 4; at < 40; at += 4) rig.memory.write_scratch(top + at, input());
        for (std::uint32_t at = 0; at < 400; at += 4)
          rig.memory.write_scratch(Rig::data + at, input());
        for (const Register reg : all_registers) {
          if (reg != Register::esp) rig.machine.set(reg, input());
        }
        rig.machine.run(function);
        rig.memory.take_changes(changes);
        ASSERT_NO_FATAL_FAILURE(expect_possible(trace, never)) << name;
      }
    }
    EXPECT_GT(proved, 10) << name;
  }
}

}  // namespace
}  // namespace doppel::emu
