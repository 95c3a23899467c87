// How each instruction carries tags from its operands to its result.

#include "harness/invent/shadow.hpp"

namespace doppel::diff {
namespace {

using emu::Op;
using emu::Operand;

/// Newton's method, modulo 2^32.
std::uint32_t inverse_of(std::uint32_t odd) {
  std::uint32_t inverse = odd;
  for (int round = 0; round < 4; ++round) inverse *= 2 - odd * inverse;
  return inverse;
}

}  // namespace

const emu::Access* Shadow::access_of(const emu::Step& step, bool is_write) const {
  for (const emu::Access& access : trace_.accesses_of(step)) {
    if (access.write == is_write) return &access;
  }
  return nullptr;
}

std::uint32_t Shadow::value_of(const emu::Step& step, const Operand& operand) const {
  return static_cast<std::uint32_t>(trace_.value_of(step, operand).value_or(0));
}

Tag Shadow::load(const emu::Step& step, const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::general_register: {
      Tag tag = (*this)[operand.reg];
      if (operand.size < 4) tag.anchor = {};
      return tag;
    }
    case Operand::Kind::immediate:
      return {.anchor = binary_.holds_address(*step.instruction, Address{operand.value})
                            ? Address{operand.value}
                            : Address{}};
    case Operand::Kind::memory: break;
    default: return {};
  }
  const emu::Access* access = access_of(step, false);
  if (access == nullptr) return {};
  const Address start = step.instruction->is(Op::cmps)
                            ? Address{effective_address(operand, step.registers)}
                            : access->range.begin;
  Tag tag = memory_.tag_at({start, start + operand.size});
  // What is read from a table depends on the index.
  if (operand.index) tag.sources |= (*this)[*operand.index].sources;
  if (operand.base && !world_->arena.objects().contains(start))
    tag.sources |= (*this)[*operand.base].sources;
  return tag;
}

void Shadow::store(const emu::Step& step, const Operand& operand, const Tag& tag) {
  if (operand.kind == Operand::Kind::general_register) {
    if (operand.reg == esp) return;
    Tag& held = (*this)[operand.reg];
    const Tag before = std::exchange(held, tag);
    if (operand.high_byte) held = mixture(tag.sources | before.sources);
    // Visual C++ aligns a pointer with `and al, 0xFC`.
    if (operand.size == 1 && step.instruction->is(Op::and_, Op::or_)) held.anchor = before.anchor;
    if (operand.reg != ebp && tag.is(Tag::frame))
      held = {.anchor = Address{value_of(step, step.instruction->operands.back())}};
    if (operand.reg != ebp && tag.is(Tag::frame) && !world_->arena.stack().contains(held.anchor))
      held.anchor = step.esp();
    return;
  }
  const emu::Access* access = access_of(step, true);
  if (access == nullptr) return;
  const AddressRange range{access->range.begin, access->range.begin + operand.size};
  memory_.set_tag(range, tag);
  if (!world_->arena.stack().contains(range.begin) ||
      (operand.base == ebp && (*this)[ebp].is(Tag::frame)))
    return;
  for (Address word = range.begin; word < range.end; word = word + 4)
    memory_.stack_cell(word).role = LazyMemory::Cell::Role::stored_argument;
}

Tag Shadow::compute(const emu::Step& step, const Tag& left, const Tag& right) {
  const emu::Instruction& instruction = *step.instruction;
  const Operand& first = instruction.operands[0];
  const Operand& last = instruction.operands.back();
  const std::uint64_t sources = left.sources | right.sources;
  const bool is_constant = last.kind == Operand::Kind::immediate;
  switch (instruction.op) {
    case Op::inc:
    case Op::dec: return sum(left, {}, value_of(step, first));
    case Op::add:
      return first.same_as(last) ? mixture(sources)
                                 : sum(left, right, value_of(step, first) + value_of(step, last));
    case Op::sub:
      return subtract(left, right, Address{value_of(step, first)}, Address{value_of(step, last)});
    case Op::neg:
    case Op::not_:
      return left.is_pointer() ? Tag{sources, left.anchor, left.base, 0, Tag::apart}
                               : mixture(sources);
    case Op::and_:
    case Op::or_: {
      // Aligning a pointer, or putting an offset into its low bits.
      const std::uint32_t changed =
          instruction.is(Op::and_) ? ~value_of(step, last) : value_of(step, last);
      return changed < 0x1000 && (left.anchor || is_constant)
                 ? sum(left, mixture(right.sources), value_of(step, first))
                 : mixture(sources);
    }
    case Op::sar:
    case Op::shr: {
      if (left.flags < Tag::difference || !is_constant || last.value > 8) return mixture(sources);
      note_division(left, value_of(step, first), std::int64_t{1} << last.value);
      Tag tag = left.is(Tag::difference) ? left : mixture(sources);
      tag.shift = static_cast<std::uint8_t>(last.value);
      return tag;
    }
    case Op::imul:
      if (is_constant && last.value % 2 == 1 && last.value > 0xFFFF) {
        const Operand& factor = instruction.operands[instruction.operands.size() - 2];
        const Tag tag = load(step, factor);
        note_division(tag, value_of(step, factor) << tag.shift,
                      std::int64_t{inverse_of(last.value)} << tag.shift);
      }
      return mixture(sources | (is_constant ? load(step, instruction.operands[1]).sources : 0));
    default: return mixture(sources);
  }
}

void Shadow::follow_integer(const emu::Step& step, Operands& noted) {
  const emu::Instruction& instruction = *step.instruction;
  const Operand& first = instruction.operands[0];
  const Operand& last = instruction.operands.back();
  const Tag left = first.read ? load(step, first) : Tag{};
  const Tag right = last.read && &last != &first ? load(step, last) : Tag{};
  noted = {left.sources | right.sources,
           {left.base, right.base},
           {left.is_pointer(), right.is_pointer()},
           {left.is(Tag::exact), right.is(Tag::exact)}};
  if (instruction.is(Op::test) && first.same_as(last)) {
    noted.base[1] = 0;
    noted.is_pointer[1] = false;
    note_comparison(left, {}, 0);
  } else if (instruction.is(Op::cmp) && first.size == 4) {
    note_comparison(left, right, value_of(step, last));
    note_comparison(right, left, value_of(step, first));
  }
  if (!first.written) return;
  const Tag result = compute(step, left, right);
  noted.sources |= result.sources;
  store(step, first, result);
}

/// Whatever it writes depends on all that it reads.
void Shadow::follow_other(const emu::Step& step, Operands& noted) {
  const emu::Instruction& instruction = *step.instruction;
  if (instruction.is(Op::idiv, Op::div) && instruction.operands[0].size == 4)
    note_division((*this)[eax], step.registers[0], value_of(step, instruction.operands[0]));
  std::uint64_t sources = (instruction.reads & emu::flags_state) != 0 ? flag_sources : 0;
  // A string instruction moves its pointers along, but within their arrays.
  const bool is_string = instruction.is(Op::scas, Op::cmps, Op::lods);
  emu::StateSet addressing = emu::state_of(esp);
  for (const Operand& operand : instruction.operands) {
    if (operand.read) sources |= load(step, operand).sources;
    if (operand.base && (is_string || !instruction.is(Op::mul, Op::imul, Op::div, Op::idiv)))
      addressing |= emu::state_of(*operand.base);
  }
  for (const Register reg : all_registers) {
    if ((instruction.reads & ~addressing & emu::state_of(reg)) != 0)
      sources |= (*this)[reg].sources;
  }
  for (const Register reg : all_registers) {
    if (reg != esp && (instruction.writes & emu::state_of(reg)) != 0 &&
        (!is_string || (reg != esi && reg != edi)))
      (*this)[reg] = mixture(sources);
  }
  if (const emu::Access* access = access_of(step, true))
    memory_.set_tag(access->range, mixture(sources));
  noted.sources = sources;
}

void Shadow::follow(std::size_t index) {
  const emu::Step& step = trace_.steps[index];
  const emu::Instruction& instruction = *step.instruction;
  const std::vector<Operand>& all = instruction.operands;
  operands.resize(index + 1);
  Operands& noted = operands[index];
  switch (instruction.op) {
    case Op::mov:
    case Op::movs:
    case Op::stos:
    case Op::movzx:
    case Op::movsx: {
      const Tag tag = load(step, all[1]);
      noted.sources = tag.sources;
      store(step, all[0], tag);
      break;
    }
    case Op::lea: {
      const bool is_frame = all[0].reg == ebp && all[1].base == esp && !all[1].index && index < 16;
      store(step, all[0],
            is_frame ? (*this)[esp]
                     : address_of(instruction, all[1], effective_address(all[1], step.registers)));
      break;
    }
    case Op::xchg: {
      const Tag held = load(step, all[0]);
      store(step, all[0], load(step, all[1]));
      store(step, all[1], held);
      break;
    }
    case Op::cmovcc: {
      Tag tag = load(step, all[emu::holds(*instruction.condition, step.eflags) ? 1 : 0]);
      tag.sources |= flag_sources;
      store(step, all[0], tag);
      break;
    }
    case Op::push:
    case Op::call:
      if (const emu::Access* access = access_of(step, true)) {
        memory_.set_tag(access->range, instruction.is(Op::push)
                                           ? load(step, all[0])
                                           : Tag{.anchor = instruction.next()});
        if (instruction.is(Op::push) && world_->arena.stack().contains(access->range.begin))
          memory_.stack_cell(access->range.begin).role = LazyMemory::Cell::Role::pushed_argument;
      }
      break;
    case Op::pop:
    case Op::leave:
      if (const emu::Access* access = access_of(step, false)) {
        const Tag tag = memory_.tag_at(access->range);
        instruction.is(Op::pop) ? store(step, all[0], tag) : static_cast<void>((*this)[ebp] = tag);
      }
      break;
    case Op::jcc:
    case Op::jmp:
    case Op::ret:
    case Op::nop: break;
    case Op::cdq: (*this)[edx] = mixture(noted.sources = (*this)[eax].sources); break;
    case Op::add:
    case Op::sub:
    case Op::cmp:
    case Op::test:
    case Op::inc:
    case Op::dec:
    case Op::neg:
    case Op::not_:
    case Op::and_:
    case Op::or_:
    case Op::xor_:
    case Op::shl:
    case Op::shr:
    case Op::sar: follow_integer(step, noted); break;
    default:
      if (instruction.is(Op::imul) && all.size() > 1) {
        follow_integer(step, noted);
      } else if (emu::group_of(instruction.op) == emu::OpGroup::x87) {
        follow_x87(step, noted);
      } else if (instruction.uses_fpu) {
        follow_sse(step, noted);
      } else {
        follow_other(step, noted);
      }
  }
  if ((instruction.writes & emu::flags_state) != 0 &&
      (instruction.writes & emu::state_of(esp)) == 0)
    flag_sources = noted.sources;
}

void Shadow::follow_model(std::size_t index, const emu::KnownFunction& function,
                          std::uint32_t result) {
  operands.resize(index + 1);
  const std::span<const emu::Access> accesses = trace_.accesses_of(trace_.steps[index]);
  std::uint64_t sources = function.reals > 0 ? x87_sources_ | sse_[0][0].sources : 0;
  const emu::Access* previous = nullptr;
  for (const emu::Access& access : accesses) {
    const bool is_copy = access.write && previous != nullptr && !previous->write &&
                         previous->range.size() == access.range.size() &&
                         function.name.starts_with("mem");
    if (is_copy) {
      std::vector<Tag> tags;
      for (std::uint32_t at = 0; at < access.range.size(); at += 4)
        tags.push_back(
            memory_.tag_at({previous->range.begin + at,
                            previous->range.begin + std::min(at + 4, access.range.size())}));
      for (std::uint32_t at = 0; at < access.range.size(); at += 4)
        memory_.set_tag(
            {access.range.begin + at, access.range.begin + std::min(at + 4, access.range.size())},
            tags[at / 4]);
    } else if (access.write) {
      memory_.set_tag(access.range, mixture(sources));
    } else {
      sources |= memory_.tag_at(access.range).sources;
    }
    previous = &access;
  }
  if (function.reals > 0 && function.passing == emu::KnownFunction::Passing::cdecl &&
      accesses.size() >= 2) {
    for (std::size_t at = 0; at < 2 * std::size_t{function.reals}; at += 2) {
      const Tag high = memory_.tag_at(accesses[at + 1].range);
      learn_real(memory_.tag_at(accesses[at].range), &high);
    }
  }
  operands[index].sources = sources;
  (*this)[eax] = function.buffers.empty() && !world_->arena.range().contains(Address{result})
                     ? mixture(sources)
                     : by_value(result, sources);
  if (function.result == emu::KnownFunction::Result::edx_eax) (*this)[edx] = mixture(sources);
  if (function.passing == emu::KnownFunction::Passing::x87)
    x87_depth_ -= static_cast<std::int32_t>(function.reals);
  if (function.passing == emu::KnownFunction::Passing::frame) (*this)[ebp] = (*this)[esp];
  if (function.result == emu::KnownFunction::Result::st0) push_real(mixture(sources));
  if (function.result == emu::KnownFunction::Result::xmm0) sse_[0].fill(mixture(sources));
}

}  // namespace doppel::diff
