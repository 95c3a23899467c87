// What goes in without being chosen, and what comes out without being returned.

#include <cfenv>

#include "second.hpp"

namespace {

int32_t same(int32_t x) { return x; }

BIND(unsure_global_in_helper, damage, .port(same));
BIND(cured_as_constant, damage, .port(same).constant(0x10030000, 4));
BIND(wrong_once_declared, damage, .port(same).global<int32_t>("global_10030000", 0x10030000));
BIND(wrong_no_memset, clear_scores, .port([] {}));
BIND(wrong_no_indexed_reset, clear_score, .port([](int32_t) {}));

int32_t lives, deaths;
void lose_life() {
  lives = wrapping_sub(lives, 1);
  deaths = wrapping_add(deaths, 1);
}
BIND(unsure_untied_variable, lose_life, .port(lose_life).global("lives", 0x10030024, lives));
BIND(cured_untied_variable, lose_life,
     .port(lose_life).global("lives", 0x10030024, lives).ignores("deaths"));

// Whichever way round the compiler lays them out, one of these ports would reach its neighbour.
std::array<int32_t, 4> front, back;
template <int32_t distance>
int32_t from_neighbour(int32_t index) {
  const int32_t* volatile start = front.data();
  return start[distance + (index & 3)];
}
BIND(wrong_after_neighbour, back_at,
     .port(from_neighbour<4>).global("front", 0x10030028, front).global("back", 0x10030038, back));
BIND(wrong_before_neighbour, back_at,
     .port(from_neighbour<-4>).global("front", 0x10030028, front).global("back", 0x10030038, back));

struct Flags {
  uint8_t kind;
  int32_t value;
};
void clear_fields(Flags& flags) {
  flags.kind = 0;
  flags.value = 0;
}
BIND(wrong_zero_in_padding, reveal, .port([](Flags&) {}));
BIND(right_copy_with_padding, copy_flags, .port([](Flags& to, const Flags& from) {
                                            to.kind = from.kind;
                                            to.value = from.value;
                                          }));
BIND(unsure_cleared_padding, clear_flags, .port(clear_fields));
BIND(cured_cleared_padding, clear_flags, .port(clear_fields).ignores("padding"));

BIND(unsure_bool_for_int, is_set, .port([](bool flag) -> int32_t { return flag; }));
BIND(right_narrow_argument, low_byte, .port([](uint8_t x) -> int32_t { return x; }));
BIND(unsure_no_result, doubled, .port([](int32_t) {}));

void transfer(Link& from, Link& to) {
  to.value = wrapping_add(to.value, from.value);
  from.value = 0;
}
BIND(wrong_to_itself, transfer, .port(transfer));
BIND(right_when_distinct, transfer, .port(transfer).args("from", "to").input("to", distinct()));

BIND(wrong_precision, single_precision, .port([] {}));
BIND(right_rounding, round_down, .port([] { std::fesetround(FE_DOWNWARD); }));
BIND(wrong_rounding, round_down, .port([] { std::fesetround(FE_UPWARD); }));

}  // namespace
