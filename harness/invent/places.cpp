#include "harness/invent/places.hpp"

#include <charconv>

#include "emu/support/format.hpp"

namespace doppel::diff {

Places::Places(const Pairing& pairing) : pairing_(pairing) {
  for (const char* name : {"(none)", "(file)", "(arguments)"}) named(name);
}

RegionId Places::named(std::string_view name) {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  const auto id = static_cast<RegionId>(regions_.size());
  const Region& region =
      regions_.emplace_back(std::string(name), hash_of(name), pairing_.named(name));
  by_name_[region.name] = id;
  return id;
}

RegionId Places::of_pair(PairId pair) {
  RegionId& known = by_pair_[pair];
  if (known == none) known = named(pairing_[pair].name);
  return known;
}

RegionId Places::behind(Place place) {
  RegionId& known = by_pointer_[place];
  if (known != none) return known;
  known = named(name_of(place) + "->");
  regions_[known].pointer = place;
  regions_[known].depth = regions_[place.region].depth + 1;
  return known;
}

RegionId Places::derived(RegionId from, const char* infix, std::uint32_t number) {
  RegionId& known = derived_[{from, infix, number}];
  if (known == none)
    known = named(regions_[from].name + infix + (number != 0 ? fmt::to_string(number) : ""));
  return known;
}

std::string Places::name_of(Place place) const {
  if (place.region == arguments) return fmt::format("arg{}", place.offset / 4 + 1);
  const std::string& name = regions_[place.region].name;
  const bool is_behind_pointer = name.ends_with("->");
  if (place.offset == 0 && !is_behind_pointer) return name;
  return fmt::format("{}{}0x{:X}", name,
                     place.offset < 0    ? "-"
                     : is_behind_pointer ? ""
                                         : "+",
                     std::abs(std::int64_t{place.offset}));
}

Place Places::parse(std::string_view name) {
  const auto number_at = [&](std::size_t start, int base) -> std::optional<std::int32_t> {
    std::int32_t number = 0;
    const auto [end, error] = std::from_chars(name.begin() + start, name.end(), number, base);
    return error == std::errc{} && end == name.end() && number >= 0 ? std::optional(number)
                                                                    : std::nullopt;
  };
  if (pairing_.named(name)) return {named(name), 0};
  if (const auto index = name.starts_with("arg") ? number_at(3, 10) : std::nullopt;
      index && *index > 0 && *index <= 1024)
    return {arguments, 4 * (*index - 1)};
  const std::size_t hex = name.rfind("0x");
  const auto offset =
      hex != std::string_view::npos && hex > 1 ? number_at(hex + 2, 16) : std::nullopt;
  if (!offset || !std::string_view("+->").contains(name[hex - 1])) return {named(name), 0};
  return {named(name.substr(0, name[hex - 1] == '>' ? hex : hex - 1)),
          name[hex - 1] == '-' ? -*offset : *offset};
}

std::string Places::format(Input input) const {
  const auto number = static_cast<std::int32_t>(input.bits);
  if (input.region == in_file) return "as in the file";
  if (input.region != none) return '&' + name_of({input.region, number});
  return number > -0x10000 && number < 0x10000 ? fmt::to_string(number)
                                               : fmt::format("0x{:X}", input.bits);
}

}  // namespace doppel::diff
