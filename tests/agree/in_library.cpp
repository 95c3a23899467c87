#include "second.hpp"

DOPPEL_ORIGINAL(second_O0).file("second_O0.dll").stand_in();
DOPPEL_ORIGINAL(second_O2).file("second_O2.dll").stand_in();

BIND(wrong_in_a_library, doubled, .port([](int32_t x) { return x; }));
