#include "harness/world/aliases.hpp"

namespace doppel {
namespace {

constexpr std::size_t most_pointers = 32;
constexpr std::size_t most_aliases = 8;

/// Whether the object `other` always holds something that the binding allows for `own`.
bool can_stand_for(const Schema& schema, std::uint32_t other, std::uint32_t own) {
  const Object& left = schema.objects[own];
  const Object& right = schema.objects[other];
  if (left.type != right.type || (left.buffer == none) != (right.buffer == none)) return false;
  if (left.buffer != none) {
    // An adjuster makes a buffer's content fit its role.
    const Buffer& wanted = schema.buffers[left.buffer];
    const Buffer& given = schema.buffers[right.buffer];
    return schema.routine.adjusters.empty() && wanted.is_text == given.is_text &&
           wanted.shortest <= given.shortest && wanted.longest >= given.longest &&
           std::ranges::equal(wanted.leaves, given.leaves, {}, &Buffer::Leaf::numbers,
                              &Buffer::Leaf::numbers);
  }
  std::map<std::uint32_t, const Scalar*> given;
  for (const Scalar& scalar : schema.scalars) {
    if (scalar.object == other) given[scalar.offset_in_object] = &scalar;
  }
  const auto is_allowed = [&](const Scalar& wanted) {
    const auto found = given.find(wanted.offset_in_object);
    if (found == given.end()) return wanted.numbers->unrestricted;
    if (wanted.role == Scalar::Role::pointer)
      return wanted.numbers->contains(0) || !found->second->numbers->contains(0);
    return wanted.numbers->unrestricted || wanted.numbers == found->second->numbers;
  };
  // A length belongs to the buffer that it was declared for.
  const auto holds_length = [&](const Schema::Copy& copy) {
    return copy.object == own &&
           std::ranges::any_of(schema.lengths, [&](const Schema::Length& length) {
             return length.offset - copy.from < copy.size &&
                    schema.scalars[length.pointer].object != own;
           });
  };
  return std::ranges::none_of(schema.copies, holds_length) &&
         std::ranges::all_of(schema.scalars, [&](const Scalar& scalar) {
           return scalar.object != own || is_allowed(scalar);
         });
}

}  // namespace

void add_aliases(Schema& schema, const std::set<std::uint32_t>& distinct) {
  const auto has_own_object = [&](const Scalar& scalar) {
    return !scalar.targets.empty() && schema.objects[scalar.targets[0]].name == scalar.name;
  };
  std::set<std::uint32_t> unshared;
  for (const std::uint32_t index : distinct) {
    if (has_own_object(schema.scalars[index])) unshared.insert(schema.scalars[index].targets[0]);
  }
  std::size_t pointers = 0;
  for (Scalar& scalar : schema.scalars) {
    if (!has_own_object(scalar) || scalar.in_long_array || unshared.contains(scalar.targets[0]))
      continue;
    if (++pointers > most_pointers) return;
    const std::uint32_t own = scalar.targets[0];
    for (std::uint32_t other = 0; other < own && scalar.aliases < most_aliases; ++other) {
      if (unshared.contains(other) || std::ranges::contains(scalar.targets, other) ||
          !can_stand_for(schema, other, own))
        continue;
      scalar.targets.push_back(other);
      ++scalar.aliases;
    }
    NumberSet choices = *scalar.numbers;
    choices.allowed[0].high += scalar.aliases;
    scalar.numbers = schema.share(choices);
  }
}

}  // namespace doppel
