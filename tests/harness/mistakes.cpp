// Bindings that must not pass, for a reason other than a wrong port; and the ways to put them
// right.

#include <doppel/doppel.hpp>

using namespace doppel;
using std::int32_t, std::uint32_t;

namespace {

struct TwoFields {
  int32_t first, second;
};

int32_t either(int32_t a, int32_t b) { return a ^ b; }
int32_t sum(int32_t a, int32_t b) { return wrapping_add(a, b); }
int32_t zero() { return 0; }
int32_t low_bits(int32_t a) { return a & 15; }
int32_t quotient(int32_t divisor) { return 100 / divisor; }

const Callee<int32_t(const char*)> undeclared{"print", named("puts"), cdecl};

}  // namespace

DOPPEL_ORIGINAL(bad).file("subjects.exe").stand_in();
DOPPEL_ORIGINAL(pinned).file("subjects.exe").sha256("00");
DOPPEL_ORIGINAL(absent).file("absent.exe");

DOPPEL_ROUTINE(bad, convention).at(named("_pops_two@8"), cdecl).port(either);
DOPPEL_ROUTINE(bad, too_few).at(named("add_two"), cdecl).port(low_bits);
DOPPEL_ROUTINE(bad, saved_register).at(named("clobbers_ebx"), cdecl).port(zero);
DOPPEL_ROUTINE(bad, float_result).at(named("third"), cdecl).port([](double) { return 0; });
DOPPEL_ROUTINE(bad, small_struct).at(named("clear_third"), cdecl).port([](TwoFields&) {});
DOPPEL_ROUTINE(bad, input_name)
    .at(named("add_two"), cdecl)
    .port(sum)
    .args("width", "height")
    .input("widht", range(0, 9));
DOPPEL_ROUTINE(bad, wide_range)
    .at(named("add_two"), cdecl)
    .port(sum)
    .input("arg1", range(0, 1LL << 40));
DOPPEL_ROUTINE(bad, not_code).at(0x440000, cdecl).port(zero);
DOPPEL_ROUTINE(bad, import).at(named("uses_getenv"), cdecl).port(zero);
DOPPEL_ROUTINE(bad, undeclared_callee).at(named("add_two"), cdecl).port([](int32_t, int32_t) {
  return undeclared("");
});
DOPPEL_ROUTINE(bad, forbidden)
    .at(named("rolls"), cdecl)
    .port(zero)
    .forbid(named("rand"), "the RNG");
DOPPEL_ROUTINE(bad, garbage_local).at(named("garbage_local"), cdecl).port(zero);
DOPPEL_ROUTINE(bad, garbage_branch).at(named("garbage_branch"), cdecl).port(zero);
DOPPEL_ROUTINE(bad, approximation).at(named("reciprocal"), cdecl).port([](float) { return 0; });
DOPPEL_ROUTINE(bad, missing_code).at(named("traps"), cdecl).port(zero);
DOPPEL_ROUTINE(bad, always_faults).at(named("reads_null"), cdecl).port(zero);
DOPPEL_ROUTINE(bad, endless).at(named("spins"), cdecl).port(zero).budget(100);
DOPPEL_ROUTINE(bad, uncovered).at(named("dead_branch"), cdecl).port(low_bits);
DOPPEL_ROUTINE(bad, reachable)
    .at(named("add_two"), cdecl)
    .port(sum)
    .unreachable(0x410000, 0x420000, "a guess");
DOPPEL_ROUTINE(pinned, hash).at(named("add_two"), cdecl).port(sum);
DOPPEL_ROUTINE(absent, file).at(0x401000, cdecl).port(sum);

DOPPEL_ORIGINAL(declared).file("subjects.exe").stand_in();
DOPPEL_ROUTINE(declared, clobber).at(named("clobbers_ebx"), cdecl.clobbers(ebx)).port(zero);
DOPPEL_ROUTINE(declared, floor)
    .at(named("dead_branch"), cdecl)
    .port(low_bits)
    .coverage_floor(50, "99 is never seen");
DOPPEL_ROUTINE(declared, faults).at(named("divides"), cdecl).port(quotient);
DOPPEL_ROUTINE(declared, difference)
    .at(named("add_two"), cdecl)
    .port([](int32_t a, int32_t b) { return a == 1 ? 0 : sum(a, b); })
    .differs("1 is special", [](const Inputs& in) { return in.get("arg1") == 1; });
