#include "emu/windows/characters.hpp"

#include <array>
#include <cstddef>

#include "emu/windows/models.hpp"

namespace doppel::emu {
namespace {

enum Class : std::uint16_t {
  upper = 0x1,
  lower = 0x2,
  digit = 0x4,
  space = 0x8,
  punctuation = 0x10,
  control = 0x20,
  blank = 0x40,
  hex_digit = 0x80,
  alphabetic = 0x100,
};
constexpr std::uint16_t any_letter = upper | lower | alphabetic;

std::uint16_t classes_of(std::uint32_t character) {
  if (character > 0x7F) return 0;
  if (character == ' ') return space | blank;
  if (is_space(character)) return space | control;
  if (character < ' ' || character == 0x7F) return control;
  if (character >= '0' && character <= '9') return digit | hex_digit;
  const std::uint32_t small = to_lower(character);
  if (small < 'a' || small > 'z') return punctuation;
  return (small == character ? lower : upper) | (small <= 'f' ? hex_digit : 0);
}

/// The table starts a page, with the entry for EOF, so that a negative `char` faults: what the
/// real runtime finds there differs from one build to the next.
struct Constants {
  std::uint16_t end_of_file = 0;
  std::array<std::uint16_t, 256> table{};
  Address table_pointer;
  std::uint32_t longest_character = 1;
  std::uint32_t has_division_flaw = 0;  ///< That of the first Pentiums.
};

Address table_in(const Arena& arena) {
  return arena.runtime_constants().begin + offsetof(Constants, table);
}

template <std::size_t Offset>
std::uint64_t address_of_constant(const RuntimeCall& call) {
  return call.arena.runtime_constants().begin.value + Offset;
}

/// The `is` functions return the bits of their mask that the character has, not 0 or 1.
std::uint64_t classify(const RuntimeCall& call, std::uint32_t mask) {
  const auto character = static_cast<std::int32_t>(call.words[0]);
  const std::int32_t lowest = call.version >= RuntimeVersion::vc2005 ? -128 : -1;
  if (character < lowest || character > 255) {
    throw Inexact{"with a value that is no unsigned char, for which it reads outside its table"};
  }
  return classes_of(call.words[0]) & mask;
}

template <std::uint16_t Mask>
std::uint64_t has_class(const RuntimeCall& call) {
  return classify(call, Mask);
}

}  // namespace

void map_runtime_constants(Memory& memory, const Arena& arena) {
  memory.map(arena.runtime_constants(), Memory::readable);
  Constants constants{.table_pointer = table_in(arena)};
  for (std::uint32_t character = 0; character < constants.table.size(); ++character) {
    constants.table[character] = classes_of(character);
  }
  memory.set(arena.runtime_constants().begin, &constants, sizeof constants);
}

std::optional<Address> find_runtime_constant(const Arena& arena, const Import& import) {
  if (!runtime_version(import.library)) return {};
  const Address constants = arena.runtime_constants().begin;
  if (import.name == "_pctype") return constants + offsetof(Constants, table_pointer);
  if (import.name == "__mb_cur_max") return constants + offsetof(Constants, longest_character);
  if (import.name == "_adjust_fdiv") return constants + offsetof(Constants, has_division_flaw);
  return {};
}

void add_character_models(Models& models) {
  using Call = const RuntimeCall&;
  models.add("isalpha", has_class<any_letter>);
  models.add("isalnum", has_class<any_letter | digit>);
  models.add("isupper", has_class<upper>);
  models.add("islower", has_class<lower>);
  models.add("isdigit", has_class<digit>);
  models.add("isxdigit", has_class<hex_digit>);
  models.add("isspace", has_class<space>);
  models.add("ispunct", has_class<punctuation>);
  models.add("iscntrl", has_class<control>);
  models.add("isgraph", has_class<any_letter | digit | punctuation>);
  models.add("isprint", has_class<any_letter | digit | punctuation | blank>);
  models.add("_isctype", [](Call call) { return classify(call, call.words[1]); });
  models.add("__pctype_func", address_of_constant<offsetof(Constants, table)>);
  models.add("__p__pctype", address_of_constant<offsetof(Constants, table_pointer)>);
  models.add("__p___mb_cur_max", address_of_constant<offsetof(Constants, longest_character)>);
  models.add("___mb_cur_max_func", [](Call) -> std::uint64_t { return 1; });
  models.add("isleadbyte", [](Call) -> std::uint64_t { return 0; });
  models.add("__isascii", [](Call call) -> std::uint64_t { return call.words[0] < 0x80; });
  models.add("tolower", [](Call call) -> std::uint64_t { return to_lower(call.words[0]); });
  models.add("toupper", [](Call call) -> std::uint64_t { return to_upper(call.words[0]); });
}

}  // namespace doppel::emu
