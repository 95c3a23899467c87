#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "doppel/guest/address.hpp"

namespace doppel {

struct LabelledFunction {
  std::string_view file;
  Address address;
  std::string_view convention;
  std::size_t arguments;  ///< A 64-bit integer counts as two, and `this` as one.
  std::string_view name;  ///< Empty where it was not recognised.
};

// Both sets are model-labelled from the disassembly of each function and of a call to it, and from
// the declarations of zlib and the C runtime, before the analysis was first run on them.

/// The analysis was corrected against these.
inline constexpr auto development_functions = std::to_array<LabelledFunction>({
    {"wininst-9.0.exe", 0x401000, "registers", 1, "normpath"},
    {"wininst-9.0.exe", 0x4015DD, "registers", 3, "unescape"},
    {"wininst-9.0.exe", 0x401A9D, "thiscall", 1, ""},
    {"wininst-9.0.exe", 0x402077, "cdecl", 1, ""},
    {"wininst-9.0.exe", 0x4024CA, "registers", 5, ""},
    {"wininst-9.0.exe", 0x402B57, "cdecl", 0, ""},
    {"wininst-9.0.exe", 0x4037FF, "cdecl", 1, ""},
    {"wininst-9.0.exe", 0x4046E6, "stdcall", 4, "WinMain"},
    {"wininst-9.0.exe", 0x4047BA, "cdecl", 3, "adler32"},
    {"wininst-9.0.exe", 0x404A4E, "registers", 3, "crc32_little"},
    {"wininst-9.0.exe", 0x404F7D, "fastcall", 2, "gf2_matrix_times"},
    {"wininst-9.0.exe", 0x404F92, "registers", 2, "gf2_matrix_square"},
    {"wininst-9.0.exe", 0x405062, "cdecl", 3, "crc32"},
    {"wininst-9.0.exe", 0x40507C, "cdecl", 2, "inflate_fast"},
    {"wininst-9.0.exe", 0x405458, "cdecl", 1, "inflateReset"},
    {"wininst-9.0.exe", 0x4054F6, "cdecl", 4, "inflateInit2_"},
    {"wininst-9.0.exe", 0x4055C7, "registers", 1, "fixedtables"},
    {"wininst-9.0.exe", 0x4055E4, "registers", 2, "updatewindow"},
    {"wininst-9.0.exe", 0x4056BC, "cdecl", 2, "inflate"},
    {"wininst-9.0.exe", 0x406C54, "cdecl", 6, "inflate_table"},
    {"wininst-9.0.exe", 0x407290, "cdecl", 2, "strchr"},
    {"wininst-9.0.exe", 0x407350, "cdecl", 3, "memmove"},
    {"wininst-9.0.exe", 0x408087, "cdecl", 1, "malloc"},
    {"wininst-9.0.exe", 0x408421, "cdecl", 2, "_stat"},
    {"wininst-9.0.exe", 0x4089F5, "cdecl", 1, "_lock_file"},
    {"wininst-9.0.exe", 0x408B0C, "cdecl", 3, "_snprintf"},
    {"wininst-9.0.exe", 0x40987F, "registers", 7, "_expandtime"},
    {"wininst-9.0.exe", 0x40AC20, "registers", 4, "shortsort"},
    {"wininst-9.0.exe", 0x40C6A4, "cdecl", 2, "_gmtime64_s"},
    {"wininst-9.0.exe", 0x40CBA0, "stdcall", 4, "_alldiv"},
    {"wininst-9.0.exe", 0x40CC50, "stdcall", 4, "_allrem"},
    {"t32.exe", 0x401000, "cdecl", 2, "assert"},
    {"t32.exe", 0x402A5B, "cdecl", 2, "iswctype"},
    {"t32.exe", 0x403075, "cdecl", 1, "_get_osfhandle"},
    {"t32.exe", 0x4036E4, "cdecl", 3, "_wdupenv_s"},
    {"t32.exe", 0x405197, "cdecl", 3, "_calloc_impl"},
    {"t32.exe", 0x4060AA, "cdecl", 2, "_towlower_l"},
    {"t32.exe", 0x406FD1, "cdecl", 2, "wcsnlen"},
    {"t32.exe", 0x4079E0, "cdecl", 3, "memset"},
    {"t32.exe", 0x408815, "registers", 5, "write_string"},
    {"t32.exe", 0x409E66, "registers", 6, "_wsopen_nolock"},
    {"t32.exe", 0x40AB60, "cdecl", 1, "strlen"},
    {"t32.exe", 0x40AD70, "stdcall", 4, "_aulldvrm"},
    {"t32.exe", 0x40B686, "cdecl", 3, "strcpy_s"},
    {"t32.exe", 0x40B6F0, "cdecl", 2, "strcmp"},
    {"t32.exe", 0x40B780, "cdecl", 3, "memcpy"},
    {"t32.exe", 0x40D82B, "cdecl", 4, "_lseeki64_nolock"},
    {"t32.exe", 0x40E6E0, "stdcall", 4, "_allmul"},
    {"wininst-6.0.exe", 0x401000, "cdecl", 3, "ensure_directory"},
    {"wininst-6.0.exe", 0x401A6F, "cdecl", 2, "SystemError"},
    {"wininst-6.0.exe", 0x402170, "cdecl", 3, ""},
    {"wininst-6.0.exe", 0x402A0A, "cdecl", 2, ""},
    {"wininst-6.0.exe", 0x403376, "cdecl", 0, ""},
    {"wininst-6.0.exe", 0x4035E1, "cdecl", 0, ""},
    {"wininst-6.0.exe", 0x403BE8, "cdecl", 1, ""},
    {"wininst-6.0.exe", 0x4043A0, "cdecl", 5, ""},
    {"wininst-6.0.exe", 0x405DE0, "cdecl", 2, "inflate_fast"},
    {"wininst-14.0.exe", 0x401000, "thiscall", 1, "normpath"},
    {"wininst-14.0.exe", 0x40A2FB, "thiscall", 2, ""},
    {"wininst-14.0.exe", 0x411090, "thiscall", 6, ""},
    {"wininst-14.0.exe", 0x41307E, "thiscall", 2, ""},
    {"wininst-14.0.exe", 0x414772, "cdecl", 1, ""},
    {"wininst-14.0.exe", 0x4154AA, "thiscall", 5, ""},
    {"wininst-14.0.exe", 0x416A96, "thiscall", 3, ""},
    {"wininst-14.0.exe", 0x417589, "thiscall", 2, ""},
    {"wininst-14.0.exe", 0x41B0DE, "thiscall", 1, ""},
    {"wininst-14.0.exe", 0x41EEA5, "thiscall", 3, ""},
    {"wininst-14.0.exe", 0x41FB3B, "thiscall", 1, ""},
    {"wininst-14.0.exe", 0x4225E0, "cdecl", 4, "qsort"},
    {"wininst-14.0.exe", 0x4268AE, "cdecl", 3, ""},
    {"wininst-14.0.exe", 0x42FCD4, "thiscall", 1, ""},
    {"wininst-14.0.exe", 0x43A68E, "cdecl", 1, "_strdup"},
    {"wininst-14.0.exe", 0x43D296, "stdcall", 2, ""},
    {"wininst-14.0.exe", 0x44773A, "thiscall", 1, ""},
});

/// Taken at even steps from the call targets of two other files, without thunks, stack probes and
/// `__finally` blocks. They were labelled after the first set had been used.
inline constexpr auto later_functions = std::to_array<LabelledFunction>({
    {"wininst-10.0.exe", 0x401211, "cdecl", 6, "extract_file"},
    {"wininst-10.0.exe", 0x402331, "registers", 2, "SystemError"},
    {"wininst-10.0.exe", 0x4034EB, "cdecl", 0, ""},
    {"wininst-10.0.exe", 0x404305, "registers", 2, ""},
    {"wininst-10.0.exe", 0x40593C, "cdecl", 4, "inflateInit2_"},
    {"wininst-10.0.exe", 0x4080F4, "cdecl", 1, "_time64"},
    {"wininst-10.0.exe", 0x408BAA, "cdecl", 2, "fprintf"},
    {"wininst-10.0.exe", 0x409B18, "registers", 3, "_store_str"},
    {"wininst-10.0.exe", 0x40A9BE, "cdecl", 2, "_islower_l"},
    {"wininst-10.0.exe", 0x40AF30, "registers", 4, "shortsort"},
    {"wininst-10.0.exe", 0x40B6B0, "cdecl", 3, "doexit"},
    {"wininst-10.0.exe", 0x40BF66, "cdecl", 0, "_tzset_nolock"},
    {"wininst-10.0.exe", 0x40CA88, "cdecl", 0, ""},
    {"wininst-10.0.exe", 0x40CF28, "registers", 1, "CPtoLCID"},
    {"wininst-10.0.exe", 0x40D8BD, "cdecl", 2, "_updatetlocinfoEx_nolock"},
    {"wininst-10.0.exe", 0x40E726, "registers", 2, "_setlocale_set_cat"},
    {"wininst-10.0.exe", 0x40F20F, "registers", 1, "copy_environ"},
    {"wininst-10.0.exe", 0x40FA78, "cdecl", 3, "_mbsrchr_l"},
    {"wininst-10.0.exe", 0x410AA0, "registers", 5, "write_string"},
    {"wininst-10.0.exe", 0x413FE5, "cdecl", 1, "_close_nolock"},
    {"wininst-10.0.exe", 0x414FD5, "cdecl", 0, "_getstream"},
    {"wininst-10.0.exe", 0x4153CE, "cdecl", 6, "_vsnprintf_helper"},
    {"wininst-10.0.exe", 0x4163B2, "cdecl", 2, "_XcptFilter"},
    {"wininst-10.0.exe", 0x418632, "cdecl", 1, "__free_lconv_mon"},
    {"wininst-10.0.exe", 0x41BE20, "cdecl", 3, "__crtMessageBoxW"},
    {"wininst-10.0.exe", 0x41C66E, "cdecl", 3, "_mbsnbicoll"},
    {"wininst-10.0.exe", 0x41D994, "cdecl", 4, "_validate_param_reuseA"},
    {"wininst-10.0.exe", 0x4202F5, "cdecl", 2, "_local_unwind2"},
    {"wininst-10.0.exe", 0x420ED5, "cdecl", 5, "strtoxq"},
    {"wininst-10.0.exe", 0x42190E, "cdecl", 4, "_strnicoll_l"},
    {"wininst-8.0.exe", 0x401211, "cdecl", 6, "extract_file"},
    {"wininst-8.0.exe", 0x401A09, "registers", 1, ""},
    {"wininst-8.0.exe", 0x401FFD, "cdecl", 2, "notify"},
    {"wininst-8.0.exe", 0x402595, "cdecl", 1, "CenterWindow"},
    {"wininst-8.0.exe", 0x402FDF, "cdecl", 0, ""},
    {"wininst-8.0.exe", 0x4036A1, "cdecl", 1, ""},
    {"wininst-8.0.exe", 0x4043C0, "stdcall", 4, "WinMain"},
    {"wininst-8.0.exe", 0x40595E, "cdecl", 2, "inflate_fast"},
    {"wininst-8.0.exe", 0x406AFD, "cdecl", 0, "_RTC_Initialize"},
});

}  // namespace doppel
