#include "emu/analysis/knowledge.hpp"

#include <algorithm>

namespace doppel::emu {
namespace {

/// How many contents, and how many relations, are remembered. The oldest go first.
constexpr std::size_t remembered_limit = 16;

template <class T>
void remember(std::vector<T>& list, const T& item) {
  if (list.size() == remembered_limit) list.erase(list.begin());
  list.push_back(item);
}

std::uint32_t first_byte_of(const Operand& operand) { return operand.high_byte ? 1 : 0; }

/// The bytes of registers that an operand is, or that its address is made of.
StateSet registers_in(const Operand& operand) {
  if (operand.kind == Operand::Kind::general_register) {
    const std::uint32_t first =
        4 * static_cast<std::uint32_t>(operand.reg) + first_byte_of(operand);
    return ((StateSet{1} << operand.size) - 1) << first;
  }
  return (operand.base ? state_of(*operand.base) : 0) |
         (operand.index ? state_of(*operand.index) : 0);
}

/// Two addresses are only known to differ if they differ in nothing but the displacement.
bool may_overlap(const Operand& one, const Operand& other) {
  if (one.base != other.base || one.index != other.index || one.scale != other.scale ||
      one.in_fs != other.in_fs) {
    return true;
  }
  const auto starts_within = [](const Operand& inner, const Operand& outer) {
    const Address begin{outer.value};
    return AddressRange{begin, begin + outer.size}.contains(Address{inner.value});
  };
  return starts_within(one, other) || starts_within(other, one);
}

}  // namespace

NumberSet Knowledge::read(const Operand& operand, std::uint32_t size) const {
  if (operand.kind == Operand::Kind::immediate) return NumberSet::only(operand.value, size);
  if (operand.is_register(operand.reg)) return (*this)[operand.reg];
  NumberSet numbers = operand.kind == Operand::Kind::general_register
                          ? (*this)[operand.reg].part(first_byte_of(operand), operand.size)
                          : NumberSet::any(operand.size);
  for (const Content& content : contents_) {
    if (content.place->same_as(operand)) numbers = numbers.intersected(content.numbers);
  }
  return numbers;
}

void Knowledge::write(const Operand& operand, const NumberSet& numbers) {
  if (operand.kind == Operand::Kind::general_register) {
    const NumberSet whole = (*this)[operand.reg].with_part(first_byte_of(operand), numbers);
    forget_registers(registers_in(operand));
    registers_[static_cast<std::size_t>(operand.reg)] = whole;
    if (operand.size == 4) return;
  } else {
    forget_memory(&operand);
  }
  if (numbers != NumberSet::any(operand.size)) remember(contents_, {&operand, numbers});
}

void Knowledge::note_copy(const Operand& target, const Operand& source) {
  // After `mov eax, [eax]`, the source means another place.
  const bool moved_source = target.kind == Operand::Kind::general_register &&
                            (registers_in(target) & registers_in(source)) != 0;
  if (source.kind == Operand::Kind::immediate || moved_source) return;
  remember(relations_, {Op::mov, &target, &source, {}});
}

bool Knowledge::narrow(const Operand& operand, const NumberSet& numbers) {
  return narrow_one(operand, numbers) && std::ranges::all_of(relations_, [&](const Relation& copy) {
           if (copy.op != Op::mov) return true;
           if (copy.left->same_as(operand)) return narrow_one(*copy.right, numbers);
           return !copy.right->same_as(operand) || narrow_one(*copy.left, numbers);
         });
}

bool Knowledge::narrow_one(const Operand& operand, const NumberSet& numbers) {
  const NumberSet left = read(operand, numbers.size()).intersected(numbers);
  if (left.empty()) return false;
  if (operand.kind == Operand::Kind::immediate) return true;
  if (operand.kind == Operand::Kind::general_register) {
    NumberSet& whole = registers_[static_cast<std::size_t>(operand.reg)];
    whole = whole.intersected(whole.with_part(first_byte_of(operand), left));
    if (whole.empty() || operand.size == 4) return !whole.empty();
  }
  std::erase_if(contents_, [&](const Content& content) { return content.place->same_as(operand); });
  remember(contents_, {&operand, left});
  return true;
}

FlagSet Knowledge::narrow_comparison(Op op, const Operand& left, const Operand& right,
                                     FlagSet result) {
  const Relation relation{op, &left, &right, result};
  for (Relation& known : relations_) {
    if (known.is_about(relation)) return known.flags = known.flags & result;
  }
  remember(relations_, relation);
  return result;
}

template <class Predicate>
void Knowledge::forget_if(Predicate is_lost) {
  std::erase_if(contents_, [&](const Content& content) { return is_lost(*content.place); });
  std::erase_if(relations_, [&](const Relation& relation) {
    return is_lost(*relation.left) || is_lost(*relation.right);
  });
}

void Knowledge::forget_registers(StateSet state) {
  for (const Register reg : all_registers) {
    if ((state & state_of(reg)) != 0) registers_[static_cast<std::size_t>(reg)] = NumberSet::any(4);
  }
  forget_if([&](const Operand& operand) { return (registers_in(operand) & state) != 0; });
}

void Knowledge::forget_memory(const Operand* store) {
  forget_if([&](const Operand& operand) {
    return operand.kind == Operand::Kind::memory &&
           (store == nullptr || may_overlap(operand, *store));
  });
}

bool Knowledge::join(const Knowledge& other, bool widen) {
  bool changed = false;
  const auto update = [&]<class T>(T& mine, const T& joined) {
    changed |= mine != joined;
    mine = joined;
  };
  const auto unite = [&](NumberSet& mine, const NumberSet& theirs) {
    update(mine, widen ? mine.widened(theirs) : mine.united(theirs));
  };
  update(flags, flags | other.flags);
  update(status_is_comparison, status_is_comparison && other.status_is_comparison);
  for (std::size_t index = 0; index < registers_.size(); ++index) {
    unite(registers_[index], other.registers_[index]);
  }
  for (Content& content : contents_) {
    unite(content.numbers, other.read(*content.place, content.place->size));
  }
  std::erase_if(contents_, [](const Content& content) {
    return content.numbers == NumberSet::any(content.numbers.size());
  });
  std::vector<Relation> shared;
  for (Relation mine : relations_) {
    const auto theirs = std::ranges::find_if(
        other.relations_, [&](const Relation& relation) { return relation.is_about(mine); });
    if (theirs == other.relations_.end()) continue;
    update(mine.flags, mine.flags | theirs->flags);
    shared.push_back(mine);
  }
  changed |= shared.size() != relations_.size();
  relations_ = std::move(shared);
  return changed;
}

}  // namespace doppel::emu
