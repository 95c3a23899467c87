#include <doppel/doppel.hpp>

#include "adler32.hpp"

using namespace doppel;

DOPPEL_ORIGINAL(installer)
    .file("wininst-9.0.exe")
    .sha256("13b98844b2fa4a39a4d8ebb414fc79450d5ab4f0c8f5141ac06d40b2a0431ea4");

// The upper half of a real checksum is below the modulus, 0xFFF1. The original has a separate loop
// for 5552 bytes or more.
DOPPEL_ROUTINE(installer, adler32)
    .at(0x4047BA, cdecl)
    .port(adler32)
    .args("checksum", "data")
    .input("checksum", range(0, 0xFFF0FFFF))
    .input("data", buffer(0, 12000) | nullable());
