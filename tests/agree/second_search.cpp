// Code and values that are hard to reach, and inputs that cannot happen.

#include <strings.h>

#include <algorithm>

#include "second.hpp"

namespace {

BIND(unsure_two_calls_down, nested, .port([](uint32_t) { return 2; }));
BIND(unsure_setcc, is_lucky, .port([](uint32_t) { return 0; }));
BIND(unsure_table_of_calls, dispatch,
     .port([](uint32_t, int32_t x) { return wrapping_add(x, 1); }));
BIND(unsure_unread_jump, computed_jump, .port([](int32_t x) { return 5 + (x & 1); }));
BIND(unsure_dead_code_in_helper, percent,
     .port([](int32_t x) { return std::clamp(x, 0, 100) + 1; }));
BIND(unsure_all_excused, is_set,
     .args("flag").port([](int32_t) { return 0; }).differs("on purpose", [](const Inputs&) {
       return true;
     }));

using Header = std::array<uint8_t, 12>;
BIND(right_signature, is_riff, .port([](const Header& header) -> int32_t {
                                 return std::memcmp(header.data(), "RIFF\x10\0\0\0WAVE", 12) == 0;
                               }));
BIND(wrong_short_signature, is_riff, .port([](const Header& header) -> int32_t {
                                       return std::memcmp(header.data(), "RIFF\x10\0\0\0WAV", 11) ==
                                              0;
                                     }));
BIND(right_any_case, is_quit,
     .port([](const char* text) -> int32_t { return ::strcasecmp(text, "quit") == 0; }));
BIND(wrong_one_case, is_quit,
     .port([](const char* text) -> int32_t { return std::strcmp(text, "Quit") == 0; }));
BIND(wrong_extra_word, is_quit, .port([](const char* text) -> int32_t {
                                  return ::strcasecmp(text, "quit") == 0 ||
                                         std::strcmp(text, "farewell") == 0;
                                }));
BIND(wrong_whole_for_prefix, has_prefix,
     .port([](const char* text) -> int32_t { return std::strcmp(text, "give ") == 0; }));
BIND(right_inlined_word, is_magic_word,
     .port([](const char* text) -> int32_t { return std::strcmp(text, "xyzzy-plugh") == 0; }));
BIND(wrong_inlined_word, is_magic_word, .port([](const char*) { return 0; }));

template <int32_t least>
int32_t in_spot(int32_t x, int32_t y, int32_t z, int32_t w) {
  return x == 70001 && y == 123456 && z == -99999 && w >= least;
}
BIND(right_four_values, in_spot, .port(in_spot<6>));
BIND(wrong_four_values, in_spot, .port([](int32_t, int32_t, int32_t, int32_t) { return 0; }));

struct Room {
  unknown<400> bytes;
};
BIND(wrong_in_unknown_bytes, is_boss_room, .port([](const Room&) { return 0; }));

template <std::size_t most>
int32_t length_up_to(const char* text) {
  return static_cast<int32_t>(::strnlen(text, most));
}
BIND(right_long_text, length_up_to, .port(length_up_to<700>));
BIND(wrong_long_text, length_up_to, .port(length_up_to<701>));

template <int32_t most>
int32_t count_up_to(const Link* link) {
  int32_t count = 0;
  for (; link != nullptr && count < most; link = link->next.get()) ++count;
  return count;
}
BIND(right_long_chain, count_up_to, .port(count_up_to<40>));
BIND(wrong_long_chain, count_up_to, .port(count_up_to<41>));

// NOLINTBEGIN(clang-analyzer-security.insecureAPI.strcpy): they overflow as their originals do.
std::array<char, 80> name;
BIND(right_unbounded_global, set_name, .global("name", 0x10030048, name).port([](const char* text) {
  std::strcpy(name.data(), text);
}));
BIND(right_unbounded_local, first_of_copy,
     .port([](const char* text) -> int32_t { return static_cast<signed char>(text[0]); }));
// NOLINTEND(clang-analyzer-security.insecureAPI.strcpy)

BIND(right_constant_table, price_of, .port([](int32_t item) {
                                       return std::array{10, 25, 60, 150,
                                                         400}[static_cast<std::size_t>(item)];
                                     }));
BIND(wrong_short_constant_table, price_of, .port([](int32_t item) {
                                             return std::array{10, 25, 60,
                                                               150}[static_cast<std::size_t>(item)];
                                           }));
BIND(wrong_short_table_from_end, weight_from_end,
     .port([](uint32_t item) { return std::array{3}[item & 1]; }));
BIND(wrong_overflow_beside_table, price_of,
     .port([](int32_t item) {
       const int32_t price = std::array{10, 25, 60, 150, 400}[static_cast<std::size_t>(item)];
       const volatile int32_t overflows = item + (INT32_MAX - 3);
       return overflows != 0 ? price : 0;
     }));
BIND(right_one_local_table, step_of,
     .port([](int32_t frame) { return std::array{1, 3, 6, 3}[static_cast<std::size_t>(frame)]; }));
BIND(wrong_short_local_table, step_of,
     .port([](int32_t frame) { return std::array{1, 3, 6}[static_cast<std::size_t>(frame)]; }));
DOPPEL_ROUTINE(first, wrong_tables_of_two)
    .at(named("frame_of"), cdecl)
    .port([](int32_t frame, int32_t facing) {
      return (facing != 0 ? std::array{11, 21}
                          : std::array{10, 20})[static_cast<std::size_t>(frame)];
    });

}  // namespace
