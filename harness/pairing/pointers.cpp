#include "harness/pairing/pointers.hpp"

#include <algorithm>

#include "emu/support/format.hpp"
#include "harness/pairing/names.hpp"
#include "harness/support/text.hpp"

namespace doppel::diff {
namespace {

constexpr int deepest_constant = 2;
constexpr std::uint32_t largest_constant = 0x10000;

/// The characters before a terminator, if they look like text.
std::optional<std::span<const std::uint8_t>> text_at(const emu::Image& image, Address address) {
  const std::span<const std::uint8_t> bytes = image.from(address);
  const auto end = std::ranges::find_if(bytes, [](std::uint8_t byte) {
    return byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t' && byte != 0x1B;
  });
  if (end == bytes.end() || *end != 0) return {};
  return std::span(bytes.begin(), end);
}

}  // namespace

bool starts_text(const emu::Image& image, Address address) {
  const auto text = text_at(image, address);
  return text && text->size() >= 2 && !image.is_code(address) &&
         std::ranges::all_of(text->first(2), [](std::uint8_t byte) { return byte < 0x7F; });
}

std::string Pointers::external_name(Address pointer, Build build) const {
  if (const RuntimeCopy* copy = pairing_.runtime_at(build, pointer)) return copy->name;
  const emu::Image& image = pairing_.image(build);
  const emu::Instruction call{.flow = emu::Flow::call, .target = pointer};
  const emu::Import* import =
      image.is_code(pointer) ? emu::import_reached(image, call) : image.import_at(pointer);
  if (import == nullptr) return {};
  const std::string name = runtime_name(import->name);
  return !name.empty() ? name : import->name.empty() ? import->label() : import->name;
}

Likeness Pointers::compare(Both<Address> pointers, Both<Address> anchors, int depth) {
  if (pairing_.correspond(pointers, anchors)) {
    // Where the layouts are alike, a constant with no name lies as far from a paired global in
    // both.
    const auto may_be_another = [&](Build build) {
      Binary& binary = pairing_.binary(build);
      const std::optional<PairId> global = pairing_.global_at(build, anchors[build]);
      const bool is_from_global = global && (pairing_[*global].is_input ||
                                             pairing_[*global].start(build) == anchors[build]);
      return !is_from_global && binary.image.section_at(pointers[build]) != nullptr &&
             !binary.image.is_code(pointers[build]) && !binary.is_variable(pointers[build]);
    };
    if (!std::ranges::all_of(both_builds, may_be_another) ||
        compare_constants(pointers, depth) == Likeness::same)
      return Likeness::same;
    const bool are_texts = std::ranges::all_of(both_builds, [&](Build build) {
      // The bytes of an address can be letters.
      const Address first{pairing_.image(build).dword_at(pointers[build]).value_or(0)};
      return starts_text(pairing_.image(build), pointers[build]) &&
             !pairing_.binary(build).holds_address(pointers[build], first);
    });
    if (are_texts) return Likeness::different;
    // A table of virtual functions is pointed to past its first words.
    const std::optional<PairId> global = pairing_.global_at(original, pointers[original]);
    return global &&
                   pairing_.binary(original).next_start(pairing_[*global].start(original)) >=
                       pointers[original] &&
                   pointers[original] - pairing_[*global].start(original) == 8
               ? Likeness::same
               : Likeness::unknown;
  }
  Both<bool> is_code{}, is_paired{}, is_variable{};
  for (const Build build : both_builds) {
    Binary& binary = pairing_.binary(build);
    if (binary.image.section_at(pointers[build]) == nullptr) {
      const bool is_header = pointers[original] - pairing_.image(original).base ==
                             pointers[rebuilt] - pairing_.image(rebuilt).base;
      return is_header ? Likeness::same : Likeness::different;
    }
    pointers[build] = binary.skip_thunks(pointers[build]);
    const std::optional<PairId> global = pairing_.global_at(build, pointers[build]);
    is_code[build] = binary.image.is_code(pointers[build]);
    is_paired[build] =
        pairing_.function_at(build, pointers[build]) || (global && pairing_[*global].is_input);
    is_variable[build] = binary.is_variable(pointers[build]);
  }
  if (const std::string name = external_name(pointers[original], original);
      !name.empty() && name == external_name(pointers[rebuilt], rebuilt))
    return Likeness::same;
  if (is_paired[original] && is_paired[rebuilt]) return Likeness::different;
  if (is_code[original] != is_code[rebuilt]) return Likeness::different;
  if (!is_code[original]) {
    // Visual C++ up to 6 keeps string literals among the variables.
    const auto text = text_at(pairing_.image(original), pointers[original]);
    const bool may_be_literal =
        text && !text->empty() && !is_paired[original] && !is_paired[rebuilt];
    if (!is_variable[original] || !is_variable[rebuilt] || may_be_literal) {
      const Likeness content = compare_constants(pointers, depth);
      // A variable may change before the pointer is used.
      const bool is_either_paired = is_paired[original] || is_paired[rebuilt];
      if (!is_either_paired || content == Likeness::different) return content;
    }
  }
  unknown.push_back(pointers);
  return Likeness::unknown;
}

Likeness Pointers::compare_constants(Both<Address> pointers, int depth) {
  if (depth >= deepest_constant) return Likeness::same;
  std::uint32_t size = largest_constant;
  for (const Build build : both_builds)
    size = std::min(size, pairing_.binary(build).next_start(pointers[build]) - pointers[build]);
  const auto text = text_at(pairing_.image(original), pointers[original]);
  const bool is_address = pairing_.binary(original).holds_address(
      pointers[original],
      Address{pairing_.image(original).dword_at(pointers[original]).value_or(0)});
  // A linker lets one string end in another. A short one may be the start of some numbers.
  if (text && !is_address) {
    const auto with_terminator = static_cast<std::uint32_t>(text->size() + 1);
    size = text->size() >= 2 ? with_terminator : std::max(size, with_terminator);
  }
  const std::size_t known = unknown.size();
  if (!differences(pointers, size, 1, depth + 1).empty()) return Likeness::different;
  return unknown.size() == known ? Likeness::same : Likeness::unknown;
}

std::vector<std::uint32_t> Pointers::differences(Both<Address> starts, std::uint32_t size,
                                                 std::size_t most, int depth) {
  const Both<std::span<const std::uint8_t>> bytes{pairing_.image(original).from(starts[original]),
                                                  pairing_.image(rebuilt).from(starts[rebuilt])};
  size = static_cast<std::uint32_t>(
      std::min({std::size_t{size}, bytes[original].size(), bytes[rebuilt].size()}));
  std::vector<std::uint32_t> found;
  for (std::uint32_t at = 0; at < size && found.size() < most;) {
    Both<Address> values;
    const bool are_addresses =
        size - at >= 4 && std::ranges::all_of(both_builds, [&](Build build) {
          values[build] = Address{*pairing_.image(build).dword_at(starts[build] + at)};
          const bool is_sure = !pairing_.image(build).relocations.empty();
          return (is_sure || (starts[build] + at).value % 4 == 0) &&
                 pairing_.binary(build).holds_address(starts[build] + at, values[build]);
        });
    if (!are_addresses) {
      if (bytes[original][at] != bytes[rebuilt][at]) found.push_back(at);
      ++at;
      continue;
    }
    const bool may_be_numbers = values[original] == values[rebuilt] &&
                                pairing_.image(original).relocations.empty() &&
                                pairing_.image(rebuilt).relocations.empty() &&
                                !pairing_.function_at(original, values[original]);
    if (!may_be_numbers && compare(values, values, depth) == Likeness::different)
      found.push_back(at);
    at += 4;
  }
  return found;
}

std::string Pointers::describe(Address pointer, Build build) const {
  if (const auto function =
          pairing_.function_at(build, pairing_.binary(build).skip_thunks(pointer)))
    return '&' + pairing_[*function].name;
  if (const auto global = pairing_.global_at(build, pointer)) {
    const std::uint32_t offset = pointer - pairing_[*global].start(build);
    return fmt::format("&{}{}", pairing_[*global].name,
                       offset != 0 ? fmt::format("+0x{:X}", offset) : "");
  }
  const auto text = text_at(pairing_.image(build), pointer);
  if (text && !text->empty() && !pairing_.image(build).is_code(pointer))
    return quote(text->first(std::min<std::size_t>(text->size(), 200)));
  return '&' + pairing_.binary(build).describe(pointer);
}

std::optional<Divergence> compare_first_values(const Pairing& pairing, PairId global,
                                               Pointers& pointers) {
  const Counterparts& pair = pairing[global];
  if (pair.shrunk) return {};
  const Both<Address> starts{pair.start(original), pair.start(rebuilt)};
  const std::vector<std::uint32_t> found = pointers.differences(
      starts, std::min(pair.range[original].size(), pair.range[rebuilt].size()), 1);
  if (found.empty()) return {};
  // Constants that have no names can follow one that has, in another order in each build.
  const auto is_followed = [&](Build build) {
    Binary& binary = pairing.binary(build);
    const Address other =
        binary.references.next_start(starts[build] + 1, [&](Address target, const auto& use) {
          return target > starts[build] + found[0] ||
                 use.kind == emu::References::Use::Kind::taken ||
                 (use.indexed ? target - starts[build] >= 64 : !pair.is_input);
        });
    return (!pair.is_input || !binary.image.names_every_object) &&
           other <= starts[build] + found[0];
  };
  const auto is_padding = [&](Build build) {
    const Address place = starts[build] + found[0];
    return std::ranges::all_of(
        pairing.image(build).from(place).first(pairing.binary(build).next_start(place) - place),
        [](std::uint8_t byte) { return byte == 0; });
  };
  for (const Build build : both_builds) {
    if (is_followed(build) && (is_followed(other_than(build)) || is_padding(other_than(build))))
      return {};
  }

  const std::uint32_t offset = found[0] & ~3U;
  Both<std::string> values;
  for (const Build build : both_builds) {
    const Address value{pairing.image(build).dword_at(starts[build] + offset).value_or(0)};
    values[build] = pairing.binary(build).holds_address(starts[build] + offset, value)
                        ? pointers.describe(value, build)
                        : format_as(value);
  }
  return Divergence{.name = fmt::format("the first value of {}+0x{:X}", pair.name, offset),
                    .original = values[original],
                    .port = values[rebuilt]};
}

}  // namespace doppel::diff
