#include "harness/draft/identifiers.hpp"

#include "emu/support/format.hpp"
#include "emu/support/words.hpp"

namespace doppel::draft {
namespace {

constexpr std::size_t length_limit = 60;

/// Keywords, macros of the C library, and the names that a draft itself uses.
constexpr std::string_view reserved =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "return short signed sizeof static static_assert static_cast struct switch template this "
    "thread_local throw true try typedef typeid typename typeof union unsigned using virtual void "
    "volatile wchar_t while xor xor_eq "
    "alloca assert errno linux offsetof setjmp stderr stdin stdout strdupa strndupa unix va_* "
    "std doppel self buffer text range mostly named import_ordinal indirect points_to ptr unknown "
    "unaligned cdecl stdcall thiscall fastcall registers eax ecx edx ebx ebp esi edi";

bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string snake_case(std::string_view text) {
  std::string words;
  char before = 0;
  for (const char letter : text.substr(0, length_limit)) {
    const bool kept = is_lower(letter) || is_upper(letter) || is_digit(letter);
    const bool boundary = !kept || (is_upper(letter) && is_lower(before));
    if (boundary && !words.empty() && words.back() != '_') words += '_';
    if (kept) words += letter;
    before = letter;
  }
  if (words.ends_with('_')) words.pop_back();
  return lower_case(words);
}

}  // namespace

std::string Identifiers::take(std::string_view text, std::string_view fallback) {
  std::string stem = snake_case(text);
  if (stem.empty()) stem = fallback;
  if (is_digit(stem.front()) || is_one_of(stem, reserved)) stem = "the_" + stem;
  std::string name = stem;
  for (int count = 2; !taken_.insert(name).second; ++count)
    name = fmt::format("{}_{}", stem, count);
  return name;
}

}  // namespace doppel::draft
