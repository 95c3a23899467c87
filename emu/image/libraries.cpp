#include "emu/image/libraries.hpp"

#include <algorithm>
#include <array>

#include "emu/support/words.hpp"

namespace doppel::emu {
namespace {

/// "MSVCRT.dll" is "msvcrt".
std::string library_stem(std::string_view library) {
  std::string stem = lower_case(library);
  if (stem.ends_with(".dll")) stem.resize(stem.size() - 4);
  return stem;
}

struct Ordinal {
  std::string_view libraries;
  std::uint16_t number;
  std::string_view name;
};

constexpr std::string_view winsock = "ws2_32 wsock32";
constexpr std::string_view mfc_2003_and_2005 = "mfc71 mfc71u mfc80 mfc80u";
constexpr std::string_view operator_new = "??2@YAPAXI@Z";
constexpr std::string_view operator_delete = "??3@YAXPAX@Z";
constexpr std::string_view array_new = "??_U@YAPAXI@Z";
constexpr std::string_view array_delete = "??_V@YAXPAX@Z";

constexpr auto known_ordinals = std::to_array<Ordinal>({
    {"mfc42 mfc42u", 823, operator_new},
    {"mfc42 mfc42u", 825, operator_delete},
    {"mfc70 mfc70u", 256, array_new},
    {"mfc70 mfc70u", 257, array_delete},
    {"mfc70 mfc70u", 703, operator_new},
    {"mfc70 mfc70u", 705, operator_delete},
    {mfc_2003_and_2005, 265, array_new},
    {mfc_2003_and_2005, 266, array_delete},
    {mfc_2003_and_2005, 762, operator_new},
    {mfc_2003_and_2005, 764, operator_delete},
    {winsock, 2, "bind"},
    {winsock, 3, "closesocket"},
    {winsock, 4, "connect"},
    {winsock, 8, "htonl"},
    {winsock, 9, "htons"},
    {winsock, 14, "ntohl"},
    {winsock, 15, "ntohs"},
    {winsock, 16, "recv"},
    {winsock, 19, "send"},
    {winsock, 20, "sendto"},
    {winsock, 21, "setsockopt"},
    {winsock, 23, "socket"},
    {winsock, 52, "gethostbyname"},
    {winsock, 111, "WSAGetLastError"},
});

}  // namespace

std::optional<RuntimeVersion> runtime_version(std::string_view library) {
  using enum RuntimeVersion;
  constexpr auto runtimes = std::to_array<std::pair<std::string_view, RuntimeVersion>>({
      {"crtdll msvcrt10", vc1},
      {"msvcrt20", vc2},
      {"msvcrt40 msvcr40d", vc4},
      {"msvcrt msvcrtd", vc6},
      {"msvcr70 msvcr70d", vc2002},
      {"msvcr71 msvcr71d", vc2003},
      {"msvcr80 msvcr80d", vc2005},
      {"msvcr90 msvcr90d", vc2008},
      {"msvcr100 msvcr100d", vc2010},
      {"msvcr110 msvcr110d", vc2012},
      {"msvcr120 msvcr120d", vc2013},
      {"ucrtbase ucrtbased vcruntime140 vcruntime140d api-ms-win-crt-*", universal},
  });
  const std::string stem = library_stem(library);
  for (const auto& [names, version] : runtimes) {
    if (is_one_of(stem, names)) return version;
  }
  return {};
}

RuntimeVersion linked_runtime_version(const Image& image) {
  using enum RuntimeVersion;
  const auto [major, minor] = image.linker_version;
  if (major >= 14) return universal;
  if (major == 7 && minor >= 10) return vc2003;
  if (major >= 7) return static_cast<RuntimeVersion>(10 * std::min<int>(major, 12));
  // Visual C++ 2 has linker 2.50 and 4 has 3.0 to 3.10. GNU ld says 2.x too, and uses msvcrt.dll.
  if (major == 2 && (minor == 50 || minor == 55)) return vc2;
  return major == 3 ? vc4 : vc6;
}

bool is_system_library(std::string_view library) {
  return is_one_of(library_stem(library),
                   "kernel32 kernelbase user32 gdi32 advapi32 winmm ole32 shell32 ws2_32 wsock32 "
                   "api-ms-win-core-*");
}

bool is_gcc_library(std::string_view library) {
  return is_one_of(library_stem(library), "libstdc++-6 libgcc_s_*");
}

std::string_view name_of_ordinal(std::string_view library, std::uint16_t ordinal) {
  const std::string stem = library_stem(library);
  for (const Ordinal& known : known_ordinals) {
    if (known.number == ordinal && is_one_of(stem, known.libraries)) return known.name;
  }
  return {};
}

}  // namespace doppel::emu
