#include "harness/invent/shadow.hpp"

#include "emu/support/format.hpp"

namespace doppel::diff {

std::uint32_t Shadow::effective_address(const emu::Operand& operand,
                                        const std::array<std::uint32_t, 8>& registers) {
  const auto of = [&](std::optional<Register> reg) {
    return reg ? registers[std::to_underlying(*reg)] : 0;
  };
  return operand.value + of(operand.base) + of(operand.index) * operand.scale;
}

void Shadow::begin(InventedWorld& world, Observation& observation) {
  world_ = &world;
  observation_ = &observation;
  registers_.fill({.flags = Tag::garbage});
  (*this)[esp] = {.anchor = world.arena.stack().begin, .flags = Tag::frame};
  sse_.fill({});
  operands.clear();
  flag_sources = x87_sources_ = 0;
  x87_depth_ = 0;
}

Tag Shadow::by_value(std::uint32_t value, std::uint64_t sources) {
  const Address address{value};
  const bool leads_somewhere =
      world_->arena.objects().contains(address)
          ? world_->spot_at(address, build_).region != Places::none
          : world_->arena.range().contains(address) || binary_.image.range().contains(address);
  return {.sources = sources, .anchor = leads_somewhere ? address : Address{}};
}

Tag Shadow::sum(const Tag& left, const Tag& right, std::uint32_t value) {
  const std::uint64_t sources = left.sources | right.sources;
  // Compilers walk two arrays with one pointer and the distance between them.
  if (left.is(Tag::apart) || right.is(Tag::apart) || (left.anchor && right.anchor)) {
    const Tag found = by_value(value, sources);
    if (found.anchor || value + InventedWorld::after < 2 * InventedWorld::after) return found;
    Tag apart = left.is(Tag::apart) ? left : right;
    apart.sources = sources;
    return apart.is(Tag::apart) ? apart : found;
  }
  const bool right_leads = right.anchor || (!left.anchor && left.base == 0);
  Tag tag = right_leads ? right : left;
  if (!tag.anchor && !right_leads && right.base != 0) tag.second = right.base;
  tag.sources = sources;
  tag.flags &= Tag::loaded | Tag::difference | Tag::subtracted;
  return tag;
}

Tag Shadow::subtract(const Tag& left, const Tag& right, Address left_value, Address right_value) {
  Tag tag{.sources = left.sources | right.sources};
  if (!right.is_pointer()) {
    tag = sum(left, mixture(right.sources), left_value - right_value);
    if (left.is_pointer() && right.is(Tag::exact)) {
      tag.second = right.base;
      tag.flags |= Tag::subtracted;
    }
    return right.is(Tag::apart) ? by_value(left_value - right_value, tag.sources) : tag;
  }
  const bool left_moves = left.base != 0;
  tag.base = left_moves ? left.base : right.base;
  tag.flags = left_moves ? 0 : Tag::subtracted;
  const bool are_in_one_object =
      left.is_pointer() && world_->are_together(left.anchor, right_value, build_) &&
      (tag.base == 0 ||
       world_->spot_at(left.anchor, build_).region == world_->spot_at(right.anchor, build_).region);
  tag.flags |= are_in_one_object ? Tag::difference : Tag::apart;
  if (are_in_one_object) return tag;
  tag.anchor = left_moves ? right_value : left_value;
  // The distance to an image or the stack is not the same in the two builds.
  const auto is_fixed = [&](const Tag& each) {
    return each.anchor && !world_->arena.objects().contains(each.anchor);
  };
  if (tag.base != 0 && !observation_->is_doubt_strong) {
    observation_->doubt = {Repair::Kind::join, tag.base, tag.anchor, left_moves ? 4 : -4};
    observation_->is_doubt_strong = is_fixed(left) || is_fixed(right);
  }
  return tag;
}

/// C divides a difference of pointers by the size of an element, and takes it to leave nothing.
void Shadow::note_division(const Tag& tag, std::uint32_t value, std::int64_t stride) {
  if (observation_->is_doubt_strong || stride <= 1 || stride > 0xFFFF) return;
  const std::int32_t sign = tag.is(Tag::subtracted) ? -1 : 1;
  const auto size = static_cast<std::int32_t>(stride);
  const std::int32_t excess = static_cast<std::int32_t>(value) % size;
  Repair repair;
  if (tag.is(Tag::apart)) {
    repair = {Repair::Kind::join, tag.base, tag.anchor, sign * size};
  } else if (tag.is_pointer() && tag.is(Tag::subtracted)) {
    repair = {Repair::Kind::join, tag.second, tag.anchor, -size};
  } else if (tag.is(Tag::difference) && excess != 0) {
    repair = {Repair::Kind::align, tag.base, {}, sign * size, sign * excess};
  }
  if (repair.read == 0) return;
  observation_->doubt = repair;
  observation_->is_doubt_strong = true;
}

void Shadow::note_comparison(const Tag& input, const Tag& other, std::uint32_t other_value) {
  if (!input.is(Tag::exact) || input.base == 0 || (other.sources != 0 && !other.is_pointer()))
    return;
  const Read& read = memory_.reads[input.base - 1];
  if (read.size != 4) return;
  const Input value = other.is_pointer() ? world_->pointer_to(Address{other_value}, build_)
                                         : Input{.bits = other_value};
  // An ordinary pointer is compared with another only now and then, and steering sees to that.
  if (other.is_pointer() && (value.region == Places::none ||
                             (other.sources != 0 && world_->places[read.place.region].depth < 3)))
    return;
  Hint& hint = world_->inventor.hint_for(read.place, read.site, 4);
  if (hint.is_an_end && !other.is_pointer()) return;
  if (std::exchange(hint.compared_with, value) != value)
    world_->inventor.share(read.place, read.site);
}

Tag Shadow::address_of(const emu::Instruction& instruction, const emu::Operand& operand,
                       std::uint32_t value) {
  Tag tag = operand.base ? (*this)[*operand.base] : Tag{};
  if (tag.is(Tag::frame)) tag = {.anchor = Address{value}};
  if (operand.index) {
    const Tag& index = (*this)[*operand.index];
    const bool is_added = operand.scale == 1 && operand.index != operand.base;
    if (operand.index == operand.base) tag = mixture(tag.sources);
    tag = sum(tag, is_added ? index : mixture(index.sources), value);
  }
  if (!tag.anchor && binary_.holds_address(instruction, Address{operand.value}))
    tag = {.sources = tag.sources, .anchor = Address{operand.value}};
  if (operand.value != 0) tag.flags &= static_cast<std::uint8_t>(~Tag::exact);
  return tag;
}

bool Shadow::check_pointer(const Tag& tag, Address address, Address site) {
  // In the rebuilt code that may be a table which is too short, so only the outcome can tell.
  const auto leaves_its_global = [&] {
    if (build_ == rebuilt || !tag.is(Tag::loaded) || world_->arena.range().contains(tag.anchor))
      return false;
    const std::optional<PairId> global = world_->pairing.global_at(build_, tag.anchor);
    if (!global) return false;
    const Counterparts& pair = world_->pairing[*global];
    // A pointer in the file may be to the end of the global before.
    return address - pair.start(build_) >= pair.size_in_use &&
           (tag.base != 0 || address > tag.anchor || tag.anchor != pair.start(build_));
  };
  if (tag.is_pointer() ? world_->are_together(tag.anchor, address, build_) && !leaves_its_global()
                       : by_value(address.value, 0).anchor &&
                             (tag.base == 0 || world_->arena.range().contains(address)))
    return true;
  observation_->ending = Observation::Ending::faulted;
  observation_->cure = {.kind = Repair::Kind::tame, .sources = tag.sources};
  if (tag.is_pointer()) {
    observation_->problem = fmt::format("used an index far outside its array, at {}", site);
    return false;
  }
  observation_->problem = fmt::format("used {} as a pointer, at {}", address, site);
  if (tag.base == 0 || tag.anchor) return false;
  // Of two inputs that are added, the one that is not known as a count is the pointer.
  const auto is_count = [&](std::uint16_t read) {
    return memory_.reads[read - 1].size != 4 ||
           world_->inventor.kind_of(memory_.reads[read - 1].place) == Hint::Kind::small;
  };
  const auto is_known = [&](std::uint16_t read) {
    return world_->inventor.kind_of(memory_.reads[read - 1].place) >= Hint::Kind::pointer;
  };
  std::uint16_t chosen = tag.base;
  if (tag.second != 0 && !is_known(tag.base) && (is_known(tag.second) || is_count(tag.base)))
    chosen = tag.second;
  if (memory_.reads[chosen - 1].size == 4)
    observation_->cure = {Repair::Kind::point, chosen, {}, 4, 0, tag.sources};
  return false;
}

bool Shadow::check(const emu::Instruction& next, const std::array<std::uint32_t, 8>& registers) {
  if (next.repeats && registers[std::to_underlying(ecx)] == 0) return true;
  for (const emu::Operand& operand : next.operands) {
    if (operand.kind != emu::Operand::Kind::memory || operand.in_fs ||
        (!operand.read && !operand.written) ||
        (!operand.index && (!operand.base || (*this)[*operand.base].is(Tag::frame))))
      continue;
    const std::uint32_t address = effective_address(operand, registers);
    if (!check_pointer(address_of(next, operand, address), Address{address}, next.address))
      return false;
  }
  return true;
}

}  // namespace doppel::diff
