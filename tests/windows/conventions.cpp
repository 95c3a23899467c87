// Bindings for the functions of program.dll. verdicts.cpp says what each must get.

#include <bit>
#include <doppel/doppel.hpp>

using namespace doppel;
using std::int32_t;

namespace {

struct Pair {
  int32_t first, second;
};
struct Point {
  Point(int32_t across, int32_t down) : x(across), y(down) {}
  int32_t x, y;
};
struct Actor {
  int32_t key;
};

Pair keyed(const Actor& actor, int32_t a, int32_t b) { return {actor.key ^ a, b}; }
Pair flipped_pair(int32_t x, int32_t y) { return {y, x}; }
Point flipped_point(int32_t x, int32_t y) { return {y, x}; }
int32_t top_word(double x) { return static_cast<int32_t>(std::bit_cast<std::uint64_t>(x) >> 48); }

}  // namespace

DOPPEL_ORIGINAL(right).file("program.dll").stand_in();
DOPPEL_ROUTINE(right, cdecl_member).at(named("Actor::with_cdecl"), cdecl.member()).port(keyed);
DOPPEL_ROUTINE(right, stdcall_member)
    .at(named("Actor::with_stdcall"), stdcall.member())
    .port(keyed);
DOPPEL_ROUTINE(right, fastcall_member)
    .at(named("Actor::with_fastcall"), fastcall.member())
    .port(keyed);
DOPPEL_ROUTINE(right, constructor).at(named("flipped"), cdecl).port(flipped_point);
DOPPEL_ROUTINE(right, fastcall_constructor)
    .at(named("flipped_fastcall"), fastcall)
    .port(flipped_point);
DOPPEL_ROUTINE(right, declared_class)
    .at(named("flipped"), cdecl.returns_class())
    .port(flipped_pair);
DOPPEL_ROUTINE(right, read_past_double).at(named("exponent_of"), cdecl).port([](double x) {
  return top_word(x) & 0x7FF0;
});
DOPPEL_ROUTINE(right, exception_frame)
    .at(named("guarded_sum"), stdcall)
    .port([](int32_t a, const int32_t& b) { return wrapping_add(a, b); });

DOPPEL_ORIGINAL(wrong).file("program.dll").stand_in();
DOPPEL_ROUTINE(wrong, constructor).at(named("flipped"), cdecl).port([](int32_t x, int32_t y) {
  return Point(x, y);
});
// On the x87, this cosine is just below 1.
DOPPEL_ROUTINE(wrong, ftol_of_double)
    .at(named("whole_cosine"), cdecl)
    .args("x")
    .input("x", one_of(1e-9))
    .port([](double) { return 1; });

DOPPEL_ORIGINAL(bad).file("program.dll").stand_in();
DOPPEL_ROUTINE(bad, uses_past_double).at(named("top_dword"), cdecl).port(top_word);
DOPPEL_ROUTINE(bad, lacks_pointer).at(named("second_target"), cdecl).port([](const int32_t& first) {
  return first;
});
