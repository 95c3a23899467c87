// Runs every allowed form of every instruction in a machine and on the host, and compares all that
// they leave. DOPPEL_CPU_ROUNDS makes the run longer, and DOPPEL_CPU_SEED another one.
// DOPPEL_CPU_ONLY keeps it to the forms whose description has that text.

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ranges>

#include "tests/cpu/host.hpp"
#include "tests/cpu/trial.hpp"

namespace doppel::emu {
namespace {

std::uint64_t from_environment(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

/// The signal that Linux sends for what stopped a machine; 0 for a return, and -1 if it has none.
std::int32_t signal_for(const Stop& stop) {
  if (stop.kind == Stop::Kind::returned) return 0;
  if (stop.kind == Stop::Kind::read_fault || stop.kind == Stop::Kind::write_fault) return SIGSEGV;
  if (stop.kind != Stop::Kind::exception) return -1;
  if (stop.tag == Stop::divide_error) return SIGFPE;
  return stop.tag == Stop::invalid_opcode ? SIGILL : SIGSEGV;
}

/// The fields in which the states differ, with what they held before.
std::string differences(const CpuState& before, const CpuState& host, const CpuState& machine) {
  std::string text;
  const auto compare = [&](std::string_view name, auto field) {
    if (field(host) == field(machine)) return;
    const auto hex = [&](const CpuState& state) {
      auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(field(state))>>(field(state));
      std::ranges::reverse(bytes);
      return fmt::format("{:02X}", fmt::join(bytes, ""));
    };
    text += fmt::format("\n  {} was {}; host {}, machine {}", name, hex(before), hex(host),
                        hex(machine));
  };
  compare("eflags", [](const CpuState& state) { return state.eflags; });
  compare("mxcsr", [](const CpuState& state) { return state.mxcsr; });
  compare("fell through", [](const CpuState& state) { return state.fell_through; });
  compare("x87 control", [](const CpuState& state) { return state.x87.control; });
  compare("x87 status", [](const CpuState& state) { return state.x87.status; });
  compare("x87 tags", [](const CpuState& state) { return state.x87.tags; });
  for (std::size_t at = 0; at < 8; ++at) {
    compare(name_of(all_registers[at]),
            [at](const CpuState& state) { return state.registers[at]; });
    compare(fmt::format("st{}", at), [at](const CpuState& state) { return state.x87.stack[at]; });
    compare(fmt::format("xmm{}", at), [at](const CpuState& state) { return state.xmm[at]; });
  }
  for (std::size_t at = 0; at < before.memory.size(); at += sizeof(Vector)) {
    compare(fmt::format("memory + {}", at), [at](const CpuState& state) {
      Vector bytes;
      std::memcpy(bytes.data(), &state.memory[at], bytes.size());
      return bytes;
    });
  }
  return text;
}

/// ST(0), which a store has popped, and so is in no difference.
std::string inputs_of(const Instruction& instruction, const CpuState& before) {
  if (group_of(instruction.op) != OpGroup::x87) return {};
  return fmt::format("\n  st0 was {:02X}, under control word {:04X}",
                     fmt::join(before.x87.stack[0] | std::views::reverse, ""), before.x87.control);
}

/// Analyses rely on `Instruction::writes`, so it is checked too.
std::string undeclared_writes(const Instruction& instruction, const CpuState& before,
                              const CpuState& after) {
  for (std::uint32_t byte = 0; byte < 32; ++byte) {
    const std::uint32_t change = before.registers[byte / 4] ^ after.registers[byte / 4];
    if ((change >> 8 * (byte % 4) & 0xFF) != 0 && (instruction.writes >> byte & 1) == 0) {
      return fmt::format("\n  it writes {}, which the decoder does not know",
                         name_of(all_registers[byte / 4]));
    }
  }
  return {};
}

class Hardware : public testing::Test {
 protected:
  void SetUp() override {
    if (!host.is_usable()) GTEST_SKIP() << "this host does not run 32-bit code";
  }

  /// Empty if the machine and the host agree.
  std::string run(Rig& rig, const Instruction& instruction, const CpuState& before) {
    trace.clear();
    rig.memory.write_scratch(Rig::data, before);
    std::memcpy(HostCpu::at(Rig::data), &before, sizeof before);
    const Stop stop = rig.call();
    const std::int32_t signal = HostCpu::call();
    if (signal != signal_for(stop)) {
      return fmt::format("\n  the host had signal {}, and the machine {}", signal, describe(stop));
    }
    if (signal != 0) return {};
    ++completed;
    auto in_machine = rig.memory.read<CpuState>(Rig::data);
    CpuState on_host;
    std::memcpy(&on_host, HostCpu::at(Rig::data), sizeof on_host);
    clear_undefined(instruction, before, on_host);
    clear_undefined(instruction, before, in_machine);
    if (on_host == in_machine) return undeclared_writes(instruction, before, on_host);
    return differences(before, on_host, in_machine) + inputs_of(instruction, before);
  }

  /// Tries one encoding in many states. Returns the first difference.
  std::string run(const Encoding& encoding, std::uint32_t states) {
    const std::optional<Trial> trial = draw_trial(encoding, dice);
    if (!trial) return {};
    // Hooks change how Unicorn translates, and a machine that traces has one on every instruction.
    Rig& rig = ++trials % 2 == 0 ? quick : traced;
    rig.load(trial->code);
    std::ranges::copy(trial->code, HostCpu::at(Rig::entry));
    for (std::uint32_t state = 0; state < states; ++state) {
      const std::string found = run(rig, trial->instruction, draw_state(trial->instruction, dice));
      if (!found.empty()) return trial->instruction.text + found;
    }
    return {};
  }

  HostCpu host;
  Trace trace;
  Rig quick;
  Rig traced{{.trace = &trace}};
  std::uint64_t trials = 0;
  Dice dice{from_environment("DOPPEL_CPU_SEED", 1)};
  std::uint64_t completed = 0;  ///< Runs that neither side ended with a fault.
};

/// These have tests of their own: a trap never completes, and selectors are the system's choice.
bool is_tested_elsewhere(const Instruction& instruction) {
  return instruction.flow == Flow::trap ||
         std::ranges::contains(instruction.operands, Operand::Bank::segment, &Operand::bank);
}

TEST_F(Hardware, GivesWhatTheMachineDoesForEveryAllowedForm) {
  const std::uint64_t rounds = from_environment("DOPPEL_CPU_ROUNDS", 1);
  const char* const only = std::getenv("DOPPEL_CPU_ONLY");
  std::set<Op> seen;
  std::size_t forms = 0;
  for (const auto& [form, encodings] : allowed_forms()) {
    const Instruction sample = decode(encodings[0].with({}), Rig::entry).value();
    seen.insert(sample.op);
    if (is_tested_elsewhere(sample) || (only != nullptr && !form.contains(only))) continue;
    ++forms;
    const std::uint32_t states = sample.uses_fpu ? 30 : 12;
    const std::uint64_t goal = completed + 2 * rounds * states;
    std::string found;
    for (std::uint64_t tries = 0; tries < 40 * rounds && completed < goal && found.empty();
         ++tries) {
      found = run(dice.pick(encodings), states);
    }
    if (found.empty() && completed < goal) found = "it did not complete often enough";
    if (!found.empty()) ADD_FAILURE() << form << ": " << found;
  }
  for (std::uint16_t op = 0; op < std::to_underlying(Op::unknown); ++op) {
    EXPECT_TRUE(seen.contains(Op{op})) << name_of(Op{op}) << " has no form";
  }
  fmt::println("{} forms of {} operations, {} runs", forms, seen.size(), completed);
}

}  // namespace
}  // namespace doppel::emu
