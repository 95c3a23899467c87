#include "harness/invent/world.hpp"

namespace doppel::diff {

std::vector<AddressRange> InventedWorld::slots(const emu::Arena& arena) {
  std::vector<AddressRange> ranges;
  for (Address start = arena.objects().begin; start + spacing <= arena.objects().end;
       start = start + spacing)
    ranges.push_back({start, start + before + after});
  return ranges;
}

void InventedWorld::load(InventedCase& next) {
  loaded = &next;
  for (const std::uint32_t slot : taken_) occupants_[slot] = Places::none;
  taken_.clear();
}

/// Both builds get the original's, so that a wrong one is the global's fault and no function's.
std::optional<Input> InventedWorld::first_value(Place place) {
  const std::optional<PairId> pair = places[place.region].pair;
  if (!pair) return {};
  if (pairing[*pair].shrunk) return Input{};
  const auto offset = static_cast<std::uint32_t>(place.offset);
  const Build build = offset < pairing[*pair].range[original].size() ? original : rebuilt;
  const Address address = pairing[*pair].start(build) + offset;
  const Address value{pairing.image(build).dword_at(address).value_or(0)};
  if (!pairing.binary(build).holds_address(address, value)) return Input{.bits = value.value};
  const Input pointer = pointer_to(value, build);
  const bool is_exact = pointer.region != Places::none && pointer.bits == 0 &&
                        !pairing.image(build).relocations.empty();
  return is_exact ? pointer : Input{Places::in_file};
}

Input InventedWorld::input_at(Place place, Address site, std::uint32_t size) {
  if (const auto found = loaded->values.find(place); found != loaded->values.end())
    return found->second;
  if (places[place.region].kind == Region::Kind::tally) return {};
  const std::optional<Input> first = first_value(place);
  if (first && !pairing[*places[place.region].pair].is_input) return {Places::in_file};
  Hint& hint = inventor.hint_for(place, site, size);
  if (first && pairing[*places[place.region].pair].shrunk) hint = {Hint::Kind::flag};
  const Input input = inventor.draw(loaded->seed, place, hint, first);
  loaded->values.emplace(place, input);
  return input;
}

Address InventedWorld::address_of(RegionId region, Build build) {
  if (const std::optional<PairId> pair = places[region].pair) return pairing[*pair].start(build);
  // The name decides, so that a change to one part of a case moves nothing else.
  auto slot = static_cast<std::uint32_t>(mix(places[region].hash) % slot_count());
  while (occupants_[slot] != region && occupants_[slot] != Places::none) {
    if (taken_.size() == slot_count() && !std::ranges::contains(occupants_, region)) return {};
    slot = (slot + 1) % slot_count();
  }
  if (std::exchange(occupants_[slot], region) == Places::none) taken_.push_back(slot);
  return arena.objects().begin + slot * spacing + before;
}

Spot InventedWorld::spot_at(Address address, Build build) {
  if (arena.objects().contains(address)) {
    const std::uint32_t offset = (address - arena.objects().begin) % spacing;
    if (slot_of(address) >= slot_count() || offset >= before + after) return {};
    return {occupants_[slot_of(address)], static_cast<std::int32_t>(offset - before),
            before + after - offset};
  }
  const std::optional<PairId> pair = pairing.global_at(build, address);
  if (!pair) return {};
  const AddressRange range = pairing[*pair].range[build];
  return {places.of_pair(*pair), static_cast<std::int32_t>(address - range.begin),
          range.end - address};
}

bool InventedWorld::are_together(Address left, Address right, Build build) const {
  if (arena.objects().contains(left))
    return arena.objects().contains(right) && slot_of(left) == slot_of(right);
  if (arena.stack().contains(left)) return arena.stack().contains(right);
  // An anchor in the image can be far from its array, when an offset has been folded into it.
  return arena.range().contains(left)
             ? arena.range().contains(right) && !arena.objects().contains(right)
             : pairing.image(build).range().contains(right);
}

Input InventedWorld::pointer_to(Address address, Build build) {
  if (const auto function = pairing.function_at(build, pairing.binary(build).skip_thunks(address)))
    return {places.of_pair(*function)};
  if (const std::optional<PairId> global = pairing.global_for_pointer(build, address))
    return {places.of_pair(*global), address - pairing[*global].start(build)};
  const Spot spot = spot_at(address, build);
  return spot.region != Places::none ? Input{spot.region, static_cast<std::uint32_t>(spot.offset)}
                                     : Input{.bits = address.value};
}

}  // namespace doppel::diff
