#include <algorithm>
#include <compare>

#include "emu/windows/characters.hpp"
#include "emu/windows/guest_text.hpp"
#include "emu/windows/heap.hpp"
#include "emu/windows/models.hpp"

namespace doppel::emu {
namespace {

using Call = const RuntimeCall&;

/// Up to `limit` characters, or the terminator. The function may have stopped sooner, so this must
/// neither fault nor count as a read.
template <class Char>
std::vector<std::uint8_t> compared_bytes(Call call, Address begin, std::uint32_t limit,
                                         bool is_text) {
  limit = std::min<std::uint32_t>(limit, ByteComparison::size_limit / sizeof(Char));
  Address end = begin;
  for (; limit > 0 && call.memory.is_readable(end, sizeof(Char)); --limit) {
    const Char letter = call.memory.read<Char>(end);
    end = end + sizeof(Char);
    if (is_text && letter == 0) break;
  }
  return {call.memory.at(begin), call.memory.at(end)};
}

/// Notes in the trace that the first two arguments are compared. If `wanted` is given, the second
/// is that character, and not a pointer.
template <class Char>
void note_comparison(Call call, ByteComparison how, std::uint32_t limit = no_limit,
                     const Char* wanted = nullptr) {
  if (call.trace == nullptr || !call.trace->complete) return;
  how.step = call.trace->steps.size() - 1;
  how.unit = sizeof(Char);
  how.left = call.pointer(0);
  how.left_bytes = compared_bytes<Char>(call, how.left, limit, how.is_text);
  if (wanted != nullptr) {
    how.right_bytes.resize(sizeof(Char));
    std::memcpy(how.right_bytes.data(), wanted, sizeof(Char));
  } else {
    how.right = call.pointer(1);
    how.right_bytes = compared_bytes<Char>(call, how.right, limit, how.is_text);
  }
  call.trace->byte_comparisons.push_back(std::move(how));
}

enum class Compare : std::uint8_t { bytes, bytes_in_any_case, text, text_in_any_case };

/// The difference between the first characters that differ.
template <class Char>
std::int32_t difference(Call call, Compare how, std::uint32_t limit) {
  const bool is_text = how == Compare::text || how == Compare::text_in_any_case;
  const bool any_case = how == Compare::bytes_in_any_case || how == Compare::text_in_any_case;
  if (call.trace != nullptr) note_comparison<Char>(call, {.is_text = is_text}, limit);
  std::uint32_t count = 0;
  std::uint32_t result = 0;
  while (count < limit && result == 0) {
    const Char left = call.peek<Char>(call.pointer(0) + size_of<Char>(count));
    const Char right = call.peek<Char>(call.pointer(1) + size_of<Char>(count));
    ++count;
    result = any_case ? to_lower(left) - to_lower(right) : std::uint32_t{left} - right;
    if (is_text && left == 0) break;
  }
  if (call.trace != nullptr) {
    call.read(call.pointer(0), size_of<Char>(count));
    call.read(call.pointer(1), size_of<Char>(count));
  }
  return static_cast<std::int32_t>(result);
}

std::uint32_t sign_of(std::int32_t number) {
  return static_cast<std::uint32_t>(std::clamp(number, -1, 1));
}

/// Gives -1, 0 or 1.
template <class Char, Compare How, bool Counted>
std::uint64_t compare(Call call) {
  return sign_of(difference<Char>(call, How, Counted ? call.words[2] : no_limit));
}

/// The same, except that the versions from `First` to `Last` give the difference itself.
template <class Char, Compare How, bool Counted, RuntimeVersion First, RuntimeVersion Last>
std::uint64_t compare(Call call) {
  if (call.version < First || call.version > Last) return compare<Char, How, Counted>(call);
  return static_cast<std::uint32_t>(
      difference<Char>(call, How, Counted ? call.words[2] : no_limit));
}

/// The place of a character in the order in which Windows sorts English text.
std::size_t collation_weight(std::uint32_t letter) {
  constexpr std::u32string_view order =
      U" !\"#$%&()*,./:;?@[\\]^_`{|}~+<=>0123456789abcdefghijklmnopqrstuvwxyz";
  const std::size_t weight = order.find(static_cast<char32_t>(to_lower(letter)));
  if (weight == std::u32string_view::npos) {
    throw Inexact{"on text whose order depends on the version and language of Windows"};
  }
  return weight;
}

/// `lstrcmp` sorts as a dictionary does: case only breaks a tie, and lower case comes first.
template <class Char, bool AnyCase>
std::uint64_t collate(Call call) {
  if (!call.pointer(0) || !call.pointer(1)) throw Inexact{"with a null pointer"};
  note_comparison<Char>(call, {.is_text = true});
  const auto left = read_text<Char>(call, call.pointer(0));
  const auto right = read_text<Char>(call, call.pointer(1));
  if (left == right) return 0;
  const auto weights = [](const std::basic_string<Char>& text) {
    std::vector<std::size_t> result;
    for (const Char letter : text) result.push_back(collation_weight(letter));
    return result;
  };
  std::strong_ordering order = weights(left) <=> weights(right);
  if (std::is_eq(order) && !AnyCase) order = right <=> left;
  return std::is_eq(order) ? 0 : sign_of(std::is_lt(order) ? -1 : 1);
}

enum class Find : std::uint8_t { first_in_bytes, first_in_text, last_in_text };

template <class Char, Find How>
std::uint64_t find_character(Call call) {
  constexpr bool is_text = How != Find::first_in_bytes;
  const std::uint32_t limit = is_text ? no_limit : call.words[2];
  const auto wanted = static_cast<Char>(call.words[1]);
  if (call.trace != nullptr) {
    note_comparison<Char>(call, {.is_text = is_text, .is_search = true}, limit, &wanted);
  }
  Address found;
  std::uint32_t count = 0;
  while (count < limit && (How == Find::last_in_text || !found)) {
    const Address at = call.pointer(0) + size_of<Char>(count++);
    const Char letter = call.peek<Char>(at);
    if (letter == wanted) found = at;
    if (is_text && letter == 0) break;
  }
  if (call.trace != nullptr) call.read(call.pointer(0), size_of<Char>(count));
  return found.value;
}

template <class Char>
std::uint64_t find_text(Call call) {
  note_comparison<Char>(call, {.is_text = true, .is_search = true});
  const auto text = read_text<Char>(call, call.pointer(0));
  // The early `wcsstr` finds nothing in an empty text, not even another.
  if (sizeof(Char) == 2 && text.empty() && call.version <= RuntimeVersion::vc6) return 0;
  const std::size_t at = text.find(read_text<Char>(call, call.pointer(1)));
  return at == std::string::npos ? 0 : call.words[0] + size_of<Char>(at);
}

/// How many of the first characters of `text` are all in the second argument, or all not in it.
template <class Char>
std::uint32_t run_length(Call call, Address text, bool in_set) {
  const auto set = read_text<Char>(call, call.pointer(1));
  std::uint32_t count = 0;
  for (;; ++count) {
    const Char letter = call.peek<Char>(text + size_of<Char>(count));
    if (letter == 0 || set.contains(letter) != in_set) break;
  }
  call.read(text, size_of<Char>(count + 1));
  return count;
}

template <class Char, bool InSet>
std::uint64_t span_of_set(Call call) {
  note_comparison<Char>(call, {.is_text = true, .is_search = true});
  return run_length<Char>(call, call.pointer(0), InSet);
}

template <class Char>
std::uint64_t find_any_of(Call call) {
  const Address at = call.pointer(0) + size_of<Char>(span_of_set<Char, false>(call));
  return call.peek<Char>(at) == 0 ? 0 : at.value;
}

template <class Char>
std::uint64_t length_of(Call call) {
  return text_length<Char>(call, call.pointer(0));
}

template <class Char, bool Appends>
std::uint64_t copy_text(Call call) {
  const std::uint32_t offset = Appends ? text_length<Char>(call, call.pointer(0)) : 0;
  const std::uint32_t count = text_length<Char>(call, call.pointer(1)) + 1;
  call.write(call.pointer(0) + size_of<Char>(offset), call.memory.at(call.pointer(1)),
             size_of<Char>(count));
  return call.words[0];
}

template <class Char>
std::uint64_t copy_and_pad(Call call) {
  const std::uint32_t count = text_length<Char>(call, call.pointer(1), call.words[2]);
  call.write(call.pointer(0), call.memory.at(call.pointer(1)), size_of<Char>(count));
  const std::uint64_t padding = std::uint64_t{call.words[2] - count} * sizeof(Char);
  call.fill(call.pointer(0) + size_of<Char>(count), 0,
            static_cast<std::uint32_t>(std::min<std::uint64_t>(padding, no_limit)));
  return call.words[0];
}

template <class Char>
std::uint64_t append_at_most(Call call) {
  const Address end = call.pointer(0) + size_of<Char>(text_length<Char>(call, call.pointer(0)));
  write_text(call, end, read_text<Char>(call, call.pointer(1), call.words[2]));
  return call.words[0];
}

/// `lstrcpyn`, whose count includes the terminator.
template <class Char>
std::uint64_t copy_and_terminate(Call call) {
  if (call.words[2] != 0) {
    write_text(call, call.pointer(0), read_text<Char>(call, call.pointer(1), call.words[2] - 1));
  }
  return call.words[0];
}

template <class Char>
std::uint64_t duplicate(Call call) {
  if (!call.pointer(0)) return 0;
  const auto text = read_text<Char>(call, call.pointer(0));
  const Address block{allocate(call, size_of<Char>(text.size() + 1))};
  if (block) write_text(call, block, text);
  return block.value;
}

/// Only letters that change are stored, so text that needs no change may be read-only.
template <class Char, std::uint32_t (*Change)(std::uint32_t)>
std::uint64_t change_case(Call call) {
  Address at = call.pointer(0);
  for (const Char letter : read_text<Char>(call, at)) {
    if (Change(letter) != letter) call.put(at, static_cast<Char>(Change(letter)));
    at = at + sizeof(Char);
  }
  return call.words[0];
}

template <class Char>
std::uint64_t reverse_text(Call call) {
  auto text = read_text<Char>(call, call.pointer(0));
  std::ranges::reverse(text);
  call.write(call.pointer(0), text.data(), size_of<Char>(text.size()));
  return call.words[0];
}

/// The kernel's string functions catch the fault on a null pointer, and return 0.
template <RuntimeFunction::Body Body, std::size_t Pointers>
std::uint64_t unless_null(Call call) {
  return std::ranges::contains(std::span(call.words, Pointers), 0U) ? 0 : Body(call);
}

/// `name` picks the narrow or the wide name of each function.
template <class Char>
void add_text_models(Models& models) {
  const auto name = [](std::string_view narrow, std::string_view wide) {
    return sizeof(Char) == 1 ? narrow : wide;
  };
  models.add(name("strlen", "wcslen"), length_of<Char>);
  models.add(name("strnlen", "wcsnlen"), [](Call call) -> std::uint64_t {
    return text_length<Char>(call, call.pointer(0), call.words[1]);
  });
  models.add(name("strcpy", "wcscpy"), copy_text<Char, false>);
  models.add(name("strcat", "wcscat"), copy_text<Char, true>);
  models.add(name("strncpy", "wcsncpy"), copy_and_pad<Char>);
  models.add(name("strncat", "wcsncat"), append_at_most<Char>);
  models.add(name("strchr", "wcschr"), find_character<Char, Find::first_in_text>);
  models.add(name("strrchr", "wcsrchr"), find_character<Char, Find::last_in_text>);
  models.add(name("strstr", "wcsstr"), find_text<Char>);
  models.add(name("strspn", "wcsspn"), span_of_set<Char, true>);
  models.add(name("strcspn", "wcscspn"), span_of_set<Char, false>);
  models.add(name("strpbrk", "wcspbrk"), find_any_of<Char>);
  models.add(name("_strdup", "_wcsdup"), duplicate<Char>);
  models.add(name("_strlwr", "_wcslwr"), change_case<Char, to_lower>);
  models.add(name("_strupr", "_wcsupr"), change_case<Char, to_upper>);
  models.add(name("_strrev", "_wcsrev"), reverse_text<Char>);
  models.add(name("lstrlen lstrlenA", "lstrlenW"), unless_null<length_of<Char>, 1>);
  models.add(name("lstrcpy lstrcpyA", "lstrcpyW"), unless_null<copy_text<Char, false>, 2>);
  models.add(name("lstrcat lstrcatA", "lstrcatW"), unless_null<copy_text<Char, true>, 2>);
  models.add(name("lstrcpyn lstrcpynA", "lstrcpynW"), unless_null<copy_and_terminate<Char>, 2>);
  models.add(name("lstrcmp lstrcmpA", "lstrcmpW"), collate<Char, false>);
  models.add(name("lstrcmpi lstrcmpiA", "lstrcmpiW"), collate<Char, true>);
}

void add_comparing_models(Models& models) {
  using enum Compare;
  using enum RuntimeVersion;
  models.add("memcmp", compare<char8_t, bytes, true>);
  models.add("strcmp", compare<char8_t, text, false>);
  models.add("strncmp", compare<char8_t, text, true, vc2005, vc2010>);
  models.add("_memicmp", compare<char8_t, bytes_in_any_case, true>);
  models.add("_stricmp _strcmpi", compare<char8_t, text_in_any_case, false, vc2005, universal>);
  models.add("_strnicmp", compare<char8_t, text_in_any_case, true>);
  models.add("wcscmp", compare<char16_t, text, false>);
  models.add("wcsncmp", compare<char16_t, text, true, vc1, universal>);
  models.add("_wcsicmp", compare<char16_t, text_in_any_case, false, vc1, universal>);
  models.add("_wcsnicmp", compare<char16_t, text_in_any_case, true, vc1, universal>);
}

}  // namespace

void add_string_models(Models& models) {
  models.add("memcpy memmove", [](Call call) -> std::uint64_t {
    call.copy(call.pointer(0), call.pointer(1), call.words[2]);
    return call.words[0];
  });
  models.add("memset", [](Call call) -> std::uint64_t {
    call.fill(call.pointer(0), call.words[1], call.words[2]);
    return call.words[0];
  });
  models.add("memchr", find_character<char8_t, Find::first_in_bytes>);
  add_text_models<char8_t>(models);
  add_text_models<char16_t>(models);
  add_comparing_models(models);
}

}  // namespace doppel::emu
