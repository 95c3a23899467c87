#include "emu/windows/runtime.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "doppel/guest/x87.hpp"

namespace doppel::emu {
namespace {

using Call = const RuntimeCall&;
using Style = RuntimeFunction::Style;
constexpr std::uint32_t unlimited = 0xFFFFFFFF;

Address pointer(Call call, std::size_t index) { return Address{call.words[index]}; }

double real(Call call, std::size_t index) {
  return std::bit_cast<double>(std::array{call.words[2 * index], call.words[2 * index + 1]});
}

std::uint8_t byte_at(Call call, Address address) { return call.memory.for_reading(address, 1)[0]; }

std::uint32_t word_at(Call call, Address address) {
  std::uint32_t word = 0;
  std::memcpy(&word, call.memory.for_reading(address, 4).data(), 4);
  return word;
}

void put_word(Call call, Address address, std::uint32_t word) {
  std::memcpy(call.memory.for_writing(address, 4).data(), &word, 4);
}

void fill(Call call, Address address, std::uint32_t value, std::uint32_t size) {
  std::ranges::fill(call.memory.for_writing(address, size), static_cast<std::uint8_t>(value));
}

void copy(Call call, Address to, Address from, std::uint32_t size) {
  const std::uint8_t* source = call.memory.for_reading(from, size).data();
  std::memmove(call.memory.for_writing(to, size).data(), source, size);
}

std::uint32_t length(Call call, Address text, std::uint32_t limit = unlimited) {
  std::uint32_t size = 0;
  while (size < limit && byte_at(call, text + size) != 0) ++size;
  return size;
}

std::uint32_t lower(std::uint32_t letter) { return letter - 'A' < 26 ? letter + 32 : letter; }
std::uint32_t upper(std::uint32_t letter) { return letter - 'a' < 26 ? letter - 32 : letter; }

enum class Compare : std::uint8_t { bytes, text, text_in_any_case };

/// -1, 0 or 1, as Microsoft's runtime gives; or the difference, if case is ignored.
std::uint64_t compare(Call call, Compare how, std::uint32_t limit) {
  for (std::uint32_t index = 0; index < limit; ++index) {
    const std::uint32_t left = byte_at(call, pointer(call, 0) + index);
    const std::uint32_t right = byte_at(call, pointer(call, 1) + index);
    if (how == Compare::text_in_any_case) {
      if (lower(left) != lower(right)) return lower(left) - lower(right);
    } else if (left != right) {
      return left < right ? unlimited : 1;
    }
    if (left == 0 && how != Compare::bytes) break;
  }
  return 0;
}

std::uint64_t find_byte(Call call, std::uint32_t size, bool last) {
  std::uint32_t found = 0;
  for (std::uint32_t index = 0; index < size && (last || found == 0); ++index) {
    const Address at = pointer(call, 0) + index;
    if (byte_at(call, at) == static_cast<std::uint8_t>(call.words[1])) found = at.value;
  }
  return found;
}

std::uint64_t move_memory(Call call) {
  copy(call, pointer(call, 0), pointer(call, 1), call.words[2]);
  return call.words[0];
}

std::uint64_t copy_text(Call call, std::uint32_t offset) {
  copy(call, pointer(call, 0) + offset, pointer(call, 1), length(call, pointer(call, 1)) + 1);
  return call.words[0];
}

// The heap never reuses a block, so both sides get the same addresses for the same requests. A
// header holds the block's size and whether it was freed, which makes both part of the outcome.
constexpr std::uint32_t header_size = 8;

std::uint32_t allocate(Call call, std::uint64_t size, std::uint8_t filler = 0xCD) {
  const Address used_at = call.arena.runtime_state().begin + 4;
  const std::uint32_t used = word_at(call, used_at);
  if (size + 2ULL * header_size > call.arena.heap().size() - used) return 0;
  const Address block = call.arena.heap().begin + used + header_size;
  const auto bytes = static_cast<std::uint32_t>(size);
  put_word(call, used_at, used + header_size + round_up(bytes, header_size));
  put_word(call, block - header_size, bytes);
  fill(call, block, filler, bytes);
  return block.value;
}

std::uint64_t release(Call call) {
  const Address block = pointer(call, 0);
  if (!block) return 0;
  if (call.arena.heap().contains(block)) {
    if (word_at(call, block - 4) != 0) throw BadAccess{block};
    put_word(call, block - 4, 1);
  } else {
    // One of the case's own objects: a running hash makes what was freed part of the outcome.
    const Address freed_at = call.arena.runtime_state().begin + 8;
    put_word(call, freed_at, word_at(call, freed_at) * 31 + block.value);
  }
  return 0;
}

std::uint64_t reallocate(Call call) {
  const Address old = pointer(call, 0);
  const Address block{allocate(call, call.words[1])};
  if (!old || !block) return block.value;
  copy(call, block, old, std::min(call.words[1], word_at(call, old - header_size)));
  release(call);
  return block.value;
}

std::uint64_t next_random(Call call) {
  const std::uint32_t seed = word_at(call, rand_seed(call.arena)) * 214013 + 2531011;
  put_word(call, rand_seed(call.arena), seed);
  return seed >> 16 & 0x7FFF;
}

template <double (*Function)(double)>
std::uint64_t unary(Call call) {
  return std::bit_cast<std::uint64_t>(Function(real(call, 0)));
}

template <double (*Function)(double, double)>
std::uint64_t binary(Call call) {
  return std::bit_cast<std::uint64_t>(Function(real(call, 0), real(call, 1)));
}

std::vector<RuntimeFunction> make_table() {
  using Result = std::uint64_t;
  const auto nothing = [](Call) -> Result { return 0; };
  const auto malloc = [](Call call) -> Result { return allocate(call, call.words[0]); };
  const auto strlen = [](Call call) -> Result { return length(call, pointer(call, 0)); };
  const auto strcpy = [](Call call) { return copy_text(call, 0); };
  const auto stricmp = [](Call call) {
    return compare(call, Compare::text_in_any_case, unlimited);
  };
  const auto abs = [](Call call) -> Result {
    return call.words[0] >> 31 != 0 ? 0U - call.words[0] : call.words[0];
  };
  const auto ftol = [](Call call) {
    return static_cast<Result>(fisttp<std::int64_t>(real(call, 0)));
  };
  return {
      {"memcpy", 3, move_memory},
      {"memmove", 3, move_memory},
      {"memset", 3,
       [](Call call) -> Result {
         fill(call, pointer(call, 0), call.words[1], call.words[2]);
         return call.words[0];
       }},
      {"memcmp", 3, [](Call call) { return compare(call, Compare::bytes, call.words[2]); }},
      {"memchr", 3, [](Call call) { return find_byte(call, call.words[2], false); }},
      {"strlen", 1, strlen},
      {"strcpy", 2, strcpy},
      {"strcat", 2, [](Call call) { return copy_text(call, length(call, pointer(call, 0))); }},
      {"strncpy", 3,
       [](Call call) -> Result {
         const std::uint32_t size = length(call, pointer(call, 1), call.words[2]);
         copy(call, pointer(call, 0), pointer(call, 1), size);
         fill(call, pointer(call, 0) + size, 0, call.words[2] - size);
         return call.words[0];
       }},
      {"strcmp", 2, [](Call call) { return compare(call, Compare::text, unlimited); }},
      {"strncmp", 3, [](Call call) { return compare(call, Compare::text, call.words[2]); }},
      {"_stricmp", 2, stricmp},
      {"_strcmpi", 2, stricmp},
      {"_strnicmp", 3,
       [](Call call) { return compare(call, Compare::text_in_any_case, call.words[2]); }},
      {"strchr", 2,
       [](Call call) { return find_byte(call, length(call, pointer(call, 0)) + 1, false); }},
      {"strrchr", 2,
       [](Call call) { return find_byte(call, length(call, pointer(call, 0)) + 1, true); }},
      {"tolower", 1, [](Call call) -> Result { return lower(call.words[0]); }},
      {"toupper", 1, [](Call call) -> Result { return upper(call.words[0]); }},
      {"abs", 1, abs},
      {"labs", 1, abs},
      {"malloc", 1, malloc},
      {"??2@YAPAXI@Z", 1, malloc},  // operator new
      {"??_U@YAPAXI@Z", 1, malloc},
      {"calloc", 2,
       [](Call call) -> Result {
         return allocate(call, Result{call.words[0]} * call.words[1], 0);
       }},
      {"realloc", 2, reallocate},
      {"free", 1, release},
      {"??3@YAXPAX@Z", 1, release},  // operator delete
      {"??_V@YAXPAX@Z", 1, release},
      {"rand", 0, next_random},
      {"srand", 1,
       [](Call call) -> Result {
         put_word(call, rand_seed(call.arena), call.words[0]);
         return 0;
       }},
      {"sin", 2, unary<std::sin>, true},
      {"cos", 2, unary<std::cos>, true},
      {"tan", 2, unary<std::tan>, true},
      {"asin", 2, unary<std::asin>, true},
      {"acos", 2, unary<std::acos>, true},
      {"atan", 2, unary<std::atan>, true},
      {"sqrt", 2, unary<std::sqrt>, true},
      {"exp", 2, unary<std::exp>, true},
      {"log", 2, unary<std::log>, true},
      {"log10", 2, unary<std::log10>, true},
      {"floor", 2, unary<std::floor>, true},
      {"ceil", 2, unary<std::ceil>, true},
      {"round", 2, unary<std::round>, true},
      {"trunc", 2, unary<std::trunc>, true},
      {"fabs", 2, unary<std::fabs>, true},
      {"atan2", 4, binary<std::atan2>, true},
      {"pow", 4, binary<std::pow>, true},
      {"fmod", 4, binary<std::fmod>, true},
      {"_ftol", 2, ftol, false, Style::x87},
      {"_ftol2", 2, ftol, false, Style::x87},
      {"lstrlenA", 1, strlen, false, Style::stdcall},
      {"lstrcpyA", 2, strcpy, false, Style::stdcall},
      {"EnterCriticalSection", 1, nothing, false, Style::stdcall},
      {"LeaveCriticalSection", 1, nothing, false, Style::stdcall},
  };
}

}  // namespace

const RuntimeFunction* find_runtime_function(std::string_view name) {
  static const std::vector<RuntimeFunction> table = make_table();
  // MSVC's `_CIsin` and its kin are the maths functions with their arguments on the x87 stack.
  static const std::vector<RuntimeFunction> on_x87 = [] {
    std::vector<RuntimeFunction> maths = table;
    std::erase_if(maths, [](const RuntimeFunction& entry) { return !entry.returns_double; });
    for (RuntimeFunction& entry : maths) entry.style = Style::x87;
    return maths;
  }();
  const bool intrinsic = name.starts_with("_CI");
  const std::vector<RuntimeFunction>& functions = intrinsic ? on_x87 : table;
  const auto found =
      std::ranges::find(functions, name.substr(intrinsic ? 3 : 0), &RuntimeFunction::name);
  return found == functions.end() ? nullptr : &*found;
}

}  // namespace doppel::emu
