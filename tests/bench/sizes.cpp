// Routines whose images and buffers differ only in size.

#include <doppel/doppel.hpp>

using namespace doppel;

namespace {

std::uint32_t scramble(std::uint32_t value) { return value * 2654435761U >> 7; }

void invert(std::span<std::uint8_t> data) {
  for (std::uint8_t& byte : data) byte = static_cast<std::uint8_t>(~byte);
}

template <std::uint32_t Size>
void invert_bytes(RoutineBuilder& routine) {
  routine.at(named("invert"), cdecl).port(invert).input("arg1", buffer(Size, Size));
}

}  // namespace

DOPPEL_ORIGINAL(image_30KB).stand_in();
DOPPEL_ORIGINAL(image_10MB).stand_in();
DOPPEL_ORIGINAL(image_50MB).stand_in();
DOPPEL_ROUTINE(image_30KB, scramble).at(named("scramble"), cdecl).port(scramble);
DOPPEL_ROUTINE(image_10MB, scramble).at(named("scramble"), cdecl).port(scramble);
DOPPEL_ROUTINE(image_50MB, scramble).at(named("scramble"), cdecl).port(scramble);
DOPPEL_ROUTINE(image_30KB, buffer_16B).with(invert_bytes<16>);
DOPPEL_ROUTINE(image_30KB, buffer_16KiB).with(invert_bytes<(16 << 10)>);
DOPPEL_ROUTINE(image_30KB, buffer_1600KiB).with(invert_bytes<(16 << 20) / 10>);
DOPPEL_ROUTINE(image_30KB, buffer_16MiB).with(invert_bytes<(16 << 20)>);
