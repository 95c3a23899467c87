#include <algorithm>
#include <doppel/doppel.hpp>

#include "runtime.hpp"

namespace msvc {
namespace {

using namespace doppel;

/// memcpy and memset work inside one array, laid over data of t32.exe that they do not use, so
/// that their blocks have every alignment and overlap.
void memory_block(RoutineBuilder& routine) {
  constexpr std::uint32_t start = 0x412400;
  constexpr std::uint32_t longest = 400;
  routine.global<std::array<std::uint8_t, 2 * longest>>("memory", Address{start})
      .global<std::uint32_t>("has_sse2", 0x4145F8)
      .input("has_sse2", range(0, 1))
      .input("*_address", range(start, start + longest))
      .input("size", range(0, longest));
}

/// Random strings differ at once. The first byte of `left` says how much of it `right` shares.
void share_prefix(Inputs& inputs) {
  const std::vector<std::uint8_t>& left = inputs.bytes("left");
  std::vector<std::uint8_t>& right = inputs.bytes("right");
  if (left.empty()) return;
  if (left[0] % 4 == 0) right = left;
  std::copy_n(left.begin(), std::min<std::size_t>({left.size(), right.size(), left[0] / 4U % 16}),
              right.begin());
}

constexpr const char* too_short = "it copies backwards only on overlap, which takes two bytes";
constexpr const char* no_carry = "the magnitudes are at most 2^63, so the trial product fits";

DOPPEL_ORIGINAL(t32).file("t32.exe").sha256(
    "6b4195e640a85ac32eb6f9628822a622057df1e459df7c17a12f97aeabc9415b");

DOPPEL_ROUTINE(t32, allmul).at(0x40E6E0, stdcall).port(multiply).args("left", "right");

DOPPEL_ROUTINE(t32, aulldvrm)
    .at(0x40AD70, stdcall.returns(eax, edx, ecx, ebx))
    .port(divide_unsigned)
    .args("dividend", "divisor");

DOPPEL_ROUTINE(t32, strlen).at(0x40AB60, cdecl).port(string_length).args("text");

DOPPEL_ROUTINE(t32, strcmp)
    .at(0x40B6F0, cdecl)
    .port(compare_strings)
    .args("left", "right")
    .adjust(share_prefix);

DOPPEL_ROUTINE(t32, memcpy)
    .at(0x40B780, cdecl)
    .port(copy_memory)
    .args("target_address", "source_address", "size")
    .with(memory_block)
    .never(0x40B98C, 0x40BA9C, too_short)
    .never(0x40B98C, 0x40BAA4, too_short);

DOPPEL_ROUTINE(t32, memset)
    .at(0x4079E0, cdecl)
    .port(fill_memory)
    .args("target_address", "value", "size")
    .with(memory_block);

DOPPEL_ORIGINAL(wininst)
    .file("wininst-9.0.exe")
    .sha256("13b98844b2fa4a39a4d8ebb414fc79450d5ab4f0c8f5141ac06d40b2a0431ea4");

DOPPEL_ROUTINE(wininst, alldiv)
    .at(0x40CBA0, stdcall)
    .port(divide)
    .args("dividend", "divisor")
    .never(0x40CC25, 0x40CC35, no_carry);

DOPPEL_ROUTINE(wininst, allrem)
    .at(0x40CC50, stdcall)
    .port(remainder)
    .args("dividend", "divisor")
    .never(0x40CCD3, 0x40CCE3, no_carry);

DOPPEL_ROUTINE(wininst, adler32)
    .at(0x4047BA, cdecl)
    .port(adler32)
    .args("checksum", "data")
    .input("data", buffer(0, 12000) | nullable());

DOPPEL_ROUTINE(wininst, gf2_matrix_times)
    .at(0x404F7D, registers(edx, ecx))
    .port(gf2_matrix_times)
    .args("matrix", "vector");

}  // namespace
}  // namespace msvc
