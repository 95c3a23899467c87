#include "emu/analysis/frame.hpp"

#include <algorithm>

namespace doppel::emu {
namespace {

using Kind = Value::Kind;

bool is_number(const Value& value) {
  return value.kind == Kind::number || value.kind == Kind::constant;
}

Value joined(const Value& left, const Value& right) {
  Value result;
  if (left.kind == Kind::input && right.kind == Kind::input && left.input == right.input &&
      left.member == right.member) {
    result = left;
    result.varies = left.varies || right.varies || left.offset != right.offset;
    result.doubtful = left.doubtful || right.doubtful;
  } else if (left.kind == right.kind && left.kind != Kind::input && left.offset == right.offset) {
    result = left;
  } else if (is_number(left) && is_number(right)) {
    result.kind = Kind::number;
  }
  result.copies = left.copies | right.copies;
  return result;
}

}  // namespace

Value Value::of_input(InputId id) {
  return {.kind = Kind::input,
          .input = id,
          .copies = static_cast<std::uint8_t>(id < first_stack_input ? 1 << id : 0)};
}

Value sum(const Value& left, const Value& right) {
  if (is_number(left) && !is_number(right)) return sum(right, left);
  Value result = left;
  result.copies = 0;
  if (right.kind == Kind::constant && left.kind != Kind::import) {
    if (left.kind != Kind::unknown && left.kind != Kind::number) result.offset += right.offset;
    return result;
  }
  if (is_number(left)) return {.kind = Kind::number};
  if (left.kind != Kind::input || (right.kind != Kind::number && right.kind != Kind::input))
    return {};
  if (right.kind == Kind::input && (left.member || right.member)) return {};
  result.varies = true;
  if (right.kind == Kind::input) {
    // A buffer usually comes before its length.
    result.input = std::min(left.input, right.input);
    result.offset += right.offset;
    result.doubtful = true;
  }
  return result;
}

std::optional<InputId> stack_input(std::uint32_t offset) {
  if (offset < 4 || offset / 4 > input_limit - first_stack_input) return {};
  return static_cast<InputId>(first_stack_input + offset / 4 - 1);
}

Frame Frame::at_entry() {
  Frame frame{.untouched = ~StateSet{0}};
  for (InputId id = 0; id < first_stack_input; ++id) frame.registers[id] = Value::of_input(id);
  frame[Register::esp] = {.kind = Kind::stack};
  return frame;
}

StackWord Frame::slot(std::uint32_t offset) const {
  if (const auto found = slots.find(offset); found != slots.end()) return found->second;
  const std::optional<InputId> input = stack_input(offset);
  return input && offset % 4 == 0 ? StackWord{.value = Value::of_input(*input)} : StackWord{};
}

bool Frame::join(const Frame& other) {
  const Frame before = *this;
  for (const Register reg : all_registers) {
    if (reg != Register::esp) (*this)[reg] = joined((*this)[reg], other[reg]);
  }
  for (const auto& entry : other.slots) slots.try_emplace(entry.first, slot(entry.first));
  for (auto& [offset, mine] : slots) {
    const StackWord theirs = other.slot(offset);
    mine = {joined(mine.value, theirs.value), mine.saved || theirs.saved,
            mine.outgoing && theirs.outgoing};
  }
  x87_depth = std::clamp(std::max(x87_depth, other.x87_depth), -8, 8);
  untouched |= other.untouched;
  unread |= other.unread;
  used |= other.used;
  byte_result = byte_result || other.byte_result;
  return *this != before;
}

}  // namespace doppel::emu
