#include "harness/pairing/pairing.hpp"

#include <algorithm>
#include <ranges>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/pairing/names.hpp"

namespace doppel::diff {

namespace {

/// The least that an object can measure, if the next one starts `size` bytes after it.
std::uint32_t size_without_padding(Binary& binary, Address start, std::uint32_t size) {
  const std::uint32_t alignment = 1U << std::min(std::countr_zero((start + size).value), 6);
  const bool is_last = binary.image.section_at(start) != binary.image.section_at(start + size);
  std::uint32_t used = size;
  while (
      used > 1 && (is_last || size - used + 1 < alignment) &&
      binary.image.from(start)[used - 1] == 0 &&
      !binary.references.any_to({start + used - 1, start + used}, [](const auto&) { return true; }))
    --used;
  return used;
}

std::optional<Counterparts::Shrunk> shrinking_of(const Pairing& pairing, const Counterparts& pair) {
  using Use = emu::References::Use;
  const auto is_only_used_as = [&](Build build, std::uint32_t size) {
    emu::References& references = pairing.binary(build).references;
    const AddressRange range{pair.start(build),
                             pair.start(build) + std::min(size, pair.range[build].size())};
    return range.size() == size && references.any_to(range, [&](const Use& use) {
      return !use.indexed && use.size == size;
    }) && !references.any_to(range, [&](const Use& use) {
      return !use.indexed && use.size > size;
    });
  };
  for (const Build wide : both_builds) {
    if (!pair.is_local || !pair.is_input || !is_only_used_as(other_than(wide), 1) ||
        !is_only_used_as(wide, 4))
      continue;
    const std::uint32_t first = pairing.image(wide).dword_at(pair.start(wide)).value_or(0);
    std::set<std::uint32_t> others;
    pairing.binary(wide).references.any_to({pair.start(wide), pair.start(wide) + 1},
                                           [&](const Use& use) {
                                             if (use.stored.value_or(first) != first)
                                               others.insert(*use.stored);
                                             return false;
                                           });
    const bool stores_only_flags =
        !pairing.binary(other_than(wide))
             .references.any_to({pair.start(other_than(wide)), pair.start(other_than(wide)) + 1},
                                [](const Use& use) {
                                  return use.kind == Use::Kind::write && use.stored.value_or(2) > 1;
                                });
    if (others.size() <= 1 && stores_only_flags)
      return {{wide, {first, others.empty() ? first ^ 1 : *others.begin()}}};
  }
  return {};
}

}  // namespace

Pairing::Pairing(emu::Image original_image, emu::Image rebuilt_image)
    : binaries_{std::make_unique<Binary>(std::move(original_image)),
                std::make_unique<Binary>(std::move(rebuilt_image))} {
  NameMatch match = match_names(binary(original), binary(rebuilt));
  unpaired = std::move(match.unpaired);
  runtime = std::move(match.runtime);
  for (Counterparts& pair : match.pairs) add(std::move(pair));
  for (Counterparts& pair : all) measure(pair);
  if (!entries[original].empty()) return;
  for (const Build build : both_builds) {
    if (image(build).names.empty()) {
      fail("{} has no exports and no symbols; give a map or CSV file of its names with {}",
           image(build).name, build == original ? "--names" : "--rebuilt-names");
    }
  }
  fail("{} and {} have no function's name in common; are they builds of one program?",
       image(original).name, image(rebuilt).name);
}

void Pairing::add(Counterparts pair) {
  const auto id = static_cast<PairId>(all.size());
  if (by_name_.contains(pair.name)) pair.name += fmt::format(" at {}", pair.start(original));
  by_name_[pair.name] = id;
  Both<std::map<Address, PairId>>& index = pair.is_code ? functions_ : globals_;
  // Whatever shares an address in one build is one thing to the callers of both.
  PairId first = id;
  for (const Build build : both_builds) {
    const auto taken = index[build].find(pair.start(build));
    if (taken != index[build].end() && pair.is_code) first = std::min(first, taken->second);
  }
  for (const Build build : both_builds) {
    index[build].emplace(pair.start(build), first);
    if (pair.is_code) entries[build].insert(pair.start(build));
  }
  all.push_back(std::move(pair));
}

/// No table gives sizes, so a global reaches to whatever is known to come next.
void Pairing::measure(Counterparts& pair) {
  if (pair.is_code) return;
  Both<std::uint32_t> to_next_name{};
  std::optional<std::uint32_t> listed;
  for (const Build build : both_builds) {
    to_next_name[build] = binary(build).symbol_around(pair.start(build)).end - pair.start(build);
    if (image(build).names_every_object) listed = to_next_name[build];
  }
  if (!listed && !pair.is_inferred && to_next_name[original] == to_next_name[rebuilt] &&
      std::ranges::all_of(both_builds, [&](Build build) {
        return image(build).names.contains(pair.start(build) + to_next_name[build]);
      }))
    listed = to_next_name[original];

  for (const Build build : both_builds) {
    const Address start = pair.start(build);
    Address& end = pair.range[build].end = start + to_next_name[build];
    if (image(build).names_every_object) continue;
    const Build other = other_than(build);
    end = binary(build).next_start(
        start + (listed ? size_without_padding(binary(other), pair.start(other), *listed) : 1) - 1);
    if (const emu::Section* section = image(build).section_at(start))
      end = std::clamp(end, start + 1, section->range.end);
    if (const std::optional<PairId> next = global_after(build, start))
      end = std::min(end, all[*next].start(build));
  }
  pair.is_input = std::ranges::all_of(
      both_builds, [&](Build build) { return binary(build).is_writable(pair.start(build)); });
  // A format that has been changed at random would print addresses.
  const std::string_view text = as_text(image(original)
                                            .from(pair.start(original))
                                            .first(std::min(pair.range[original].size(), 256U)));
  const std::string_view format = text.substr(0, text.find('\0'));
  const bool is_format =
      format.size() >= 2 && format.size() < text.size() &&
      format.substr(0, format.size() - 1).contains('%') &&
      std::ranges::all_of(
          format, [](char letter) { return letter >= ' ' || letter == '\n' || letter == '\t'; }) &&
      !binary(original).references.any_to(
          pair.range[original], [](const auto& use) { return use.size != 0; });
  pair.is_input &= !is_format;
  pair.shrunk = shrinking_of(*this, pair);
  const std::uint32_t size = pair.range[original].size();
  pair.size_in_use = size;
  if (pair.range[rebuilt].size() < size)
    pair.size_in_use = std::max(pair.range[rebuilt].size(),
                                size_without_padding(binary(original), pair.start(original), size));
  // With no list of all objects, what follows may still be a part of it.
  if (!image(original).names_every_object && !image(rebuilt).names_every_object)
    pair.size_in_use = std::max(size, to_next_name[original]);
}

std::optional<PairId> Pairing::function_at(Build build, Address entry) const {
  const auto found = functions_[build].find(entry);
  return found == functions_[build].end() ? std::nullopt : std::optional(found->second);
}

std::optional<PairId> Pairing::global_at(Build build, Address address) const {
  const auto next = globals_[build].upper_bound(address);
  if (next == globals_[build].begin()) return {};
  const PairId id = std::prev(next)->second;
  return all[id].range[build].contains(address) ? std::optional(id) : std::nullopt;
}

std::optional<PairId> Pairing::global_after(Build build, Address address) const {
  const auto next = globals_[build].upper_bound(address);
  return next == globals_[build].end() ? std::nullopt : std::optional(next->second);
}

std::optional<PairId> Pairing::global_for_pointer(Build build, Address pointer) const {
  const std::optional<PairId> at = global_at(build, pointer);
  const std::optional<PairId> before = global_at(build, pointer - 1);
  if (!before || before == at) return at;
  // The other build then takes the address of the same end.
  const Build other = other_than(build);
  const Address end = all[*before].start(other) + (pointer - all[*before].start(build));
  const bool is_end = binary(other).references.any_to({end, end + 1}, [](const auto& use) {
    return use.kind == emu::References::Use::Kind::taken;
  });
  return !at || (is_end && all[*before].range[build].size() > 4 && all[*at].start(other) != end)
             ? before
             : at;
}

std::optional<PairId> Pairing::named(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

const RuntimeCopy* Pairing::runtime_at(Build build, Address entry) const {
  const auto found = runtime[build].find(entry);
  return found == runtime[build].end() ? nullptr : &found->second;
}

bool Pairing::correspond(Both<Address> pointers, Both<Address> anchors) const {
  const auto function = [&](Build build) {
    return function_at(build, binary(build).skip_thunks(pointers[build]));
  };
  if (function(original)) return function(original) == function(rebuilt);
  for (const Build build : both_builds) {
    for (const Address near : {pointers[build], anchors[build]}) {
      for (const std::optional<PairId> id :
           {global_at(build, near), global_at(build, near - 1), global_after(build, near)}) {
        if (!id) continue;
        const Counterparts& pair = all[*id];
        constexpr std::uint32_t reach = 0x1000;
        if (near + reach > pair.start(build) &&
            pointers[original] - pair.start(original) == pointers[rebuilt] - pair.start(rebuilt))
          return true;
      }
    }
  }
  return false;
}

bool Pairing::infer(Both<Address> addresses) {
  Counterparts pair{.is_code = image(original).is_code(addresses[original]), .is_inferred = true};
  if (pair.is_code != image(rebuilt).is_code(addresses[rebuilt])) return false;
  for (const Build build : both_builds) {
    // It may be a further part of a global whose size only one build gives.
    const std::optional<PairId> id = global_at(build, addresses[build]);
    const Build other = other_than(build);
    if (!id || global_at(other, addresses[other])) continue;
    Counterparts& whole = all[*id];
    const std::optional<PairId> next = global_after(other, whole.start(other));
    if (addresses[other] - whole.start(other) != addresses[build] - whole.start(build) ||
        image(other).names_every_object || (next && all[*next].start(other) <= addresses[other]))
      return false;
    whole.range[other].end = binary(other).next_start(addresses[other]);
    whole.size_in_use = std::max(whole.size_in_use, whole.range[original].size());
    return true;
  }
  // Where a build names every object, the whole of this one is paired.
  std::uint32_t offset = 0;
  for (const Build build : both_builds) {
    if (!pair.is_code && image(build).names_every_object)
      offset =
          std::max(offset, addresses[build] - binary(build).symbol_around(addresses[build]).begin);
  }
  for (const Build build : both_builds) {
    const Address start = addresses[build] - offset;
    const bool splits_a_symbol = image(build).names_every_object &&
                                 binary(build).symbol_around(addresses[build]).begin > start;
    if (image(build).section_at(start) == nullptr || runtime_at(build, start) != nullptr ||
        splits_a_symbol || function_at(build, start) || global_at(build, start) ||
        global_at(build, addresses[build]))
      return false;
    pair.range[build] = {start, start};
    if (const auto name = image(build).names.find(start); name != image(build).names.end())
      pair.name = pair.spelling[build] = name->second;
  }
  if (pair.name.empty())
    pair.name =
        fmt::format("{}_{:08x}", pair.is_code ? "function" : "global", pair.start(original).value);
  // What has no name in common may well be static.
  pair.is_local = true;
  measure(pair);
  std::erase_if(unpaired,
                [&](const Unpaired& name) { return name.address == pair.start(name.build); });
  add(std::move(pair));
  return true;
}

}  // namespace doppel::diff
