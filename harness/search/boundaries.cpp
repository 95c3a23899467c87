#include "harness/search/boundaries.hpp"

#include <bit>
#include <cmath>

#include "emu/decode/control_flow.hpp"
#include "harness/model/case.hpp"

namespace doppel {
namespace {

constexpr std::size_t most_constants = 128;
constexpr std::size_t most_callees = 8;

void add_float(Constants& constants, double value) {
  if (std::isfinite(value) && constants.floats.size() < most_constants) {
    constants.floats.insert(value);
  }
}

void add_operands(const emu::Image& image, const emu::Instruction& instruction,
                  Constants& constants) {
  using Kind = emu::Operand::Kind;
  const bool moves_stack = (instruction.writes & emu::state_of(Register::esp)) != 0;
  if (instruction.flow != emu::Flow::next || (moves_stack && instruction.op != emu::Op::push))
    return;
  for (const emu::Operand& operand : instruction.operands) {
    const std::span<const std::uint8_t> data = image.from(Address{operand.value});
    const bool is_sum = instruction.op == emu::Op::lea && operand.kind == Kind::memory &&
                        operand.base != Register::esp && operand.base != Register::ebp;
    if ((operand.kind == Kind::immediate || is_sum) && data.empty()) {
      if (constants.integers.size() < most_constants) {
        constants.integers.insert(static_cast<std::int32_t>(operand.value));
      }
      // Compilers move a float's bits as an integer.
      const float value = std::bit_cast<float>(operand.value);
      if (std::fabs(value) > 1e-6F && std::fabs(value) < 1e10F) add_float(constants, value);
    } else if (operand.kind == Kind::memory && instruction.uses_fpu && data.size() >= 8) {
      const std::uint64_t bits = load_bits(data.data(), 8);
      if (operand.size == 8) add_float(constants, std::bit_cast<double>(bits));
      if (operand.size == 4) {
        add_float(constants, std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
      }
    }
  }
}

}  // namespace

Constants constants_in(const emu::Image& image, Address entry, const std::set<Address>& stops) {
  Constants constants;
  std::set<Address> callees;
  for (const auto& [address, instruction] : emu::follow(image, entry, stops).instructions) {
    add_operands(image, instruction, constants);
    if (instruction.flow == emu::Flow::call && instruction.target &&
        image.is_code(*instruction.target) && callees.size() < most_callees) {
      callees.insert(*instruction.target);
    }
  }
  for (const Address callee : callees) {
    if (stops.contains(callee)) continue;
    for (const auto& [address, instruction] : emu::follow(image, callee, stops).instructions) {
      add_operands(image, instruction, constants);
    }
  }
  return constants;
}

Boundaries::Boundaries(const NumberSet& numbers, const Constants& written) {
  std::set<std::uint64_t> listed;
  const auto add = [&](std::vector<std::uint64_t>& list, std::uint64_t bits) {
    if (numbers.contains(bits) && listed.insert(bits).second) list.push_back(bits);
  };
  const auto add_near = [&](std::vector<std::uint64_t>& list, std::uint64_t rank) {
    for (const std::uint64_t near : {rank, rank - 1, rank + 1}) {
      add(list, numbers.bits_at(near & numbers.mask()));
    }
  };
  const auto add_signed = [&](std::vector<std::uint64_t>& list, long double number) {
    add_near(list, numbers.rank(numbers.bits_of(number)));
    add_near(list, numbers.rank(numbers.bits_of(-number)));
  };

  add_signed(edges, 0);
  for (const long double one : {1.0L, -1.0L}) add(edges, numbers.bits_of(one));
  for (const auto* intervals : {&numbers.allowed, &numbers.usual}) {
    for (const auto [low, high] : *intervals) {
      add_near(edges, low);
      add_near(edges, high);
    }
  }
  if (numbers.is_float()) add(edges, numbers.nan());
  if (!numbers.is_float()) add_near(edges, numbers.rank(numbers.mask() / 2 + 1));

  for (const std::int32_t integer : written.integers) add_signed(constants, integer);
  for (const double number : written.floats) add_signed(constants, number);

  const auto width = static_cast<std::int32_t>(numbers.is_float() ? 33 : 8 * numbers.size);
  for (std::int32_t power = 0; power < width; ++power) add_signed(powers, std::ldexp(1.0L, power));
  if (!numbers.is_float()) return;
  const long double least_normal = numbers.size == 4 ? 0x1p-126L : 0x1p-1022L;
  for (const long double number : {0.1L, 0.5L, 1.5L, 2.5L, 0x1p31L - 0.5L, 0x1p31L + 0.5L, 0x1p53L,
                                   0x1p63L, 0x1p64L, least_normal}) {
    add_signed(powers, number);
  }
}

}  // namespace doppel
