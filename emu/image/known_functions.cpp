#include "emu/image/known_functions.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "emu/image/libraries.hpp"

namespace doppel::emu {
namespace {
namespace table {

using enum KnownFunction::Passing;
using enum KnownFunction::Result;

/// One parameter in a row of the table.
struct Argument {
  enum class Kind : std::uint8_t { number, real, buffer, ellipsis };

  Kind kind = Kind::number;
  BufferArgument buffer;
};

const Argument number;  // Also a handle, or a pointer whose target the function alone knows.
const Argument real{Argument::Kind::real};
const Argument ellipsis{Argument::Kind::ellipsis};

// How far a pointer reaches. A count is given as the position of its argument, from 0.
BufferArgument bytes(std::uint32_t count) { return {.counts = {count}}; }
BufferArgument items(std::uint32_t size, std::uint32_t count) { return {.counts = {size, count}}; }
BufferArgument object(std::uint32_t size) { return {.fixed_count = size}; }
BufferArgument characters(std::uint32_t count) { return {.is_text = true, .counts = {count}}; }
BufferArgument string() { return {.is_text = true, .terminated = true}; }
BufferArgument string(std::uint32_t limit) {
  return {.is_text = true, .terminated = true, .counts = {limit}};
}
BufferArgument characters_or_string(std::uint32_t count) {
  return {.is_text = true, .counts = {count}, .minus_one_for_terminated = true};
}
BufferArgument wide(BufferArgument buffer) {
  buffer.unit = 2;
  return buffer;
}

Argument in(BufferArgument buffer) {
  buffer.read = true;
  return {Argument::Kind::buffer, buffer};
}
Argument out(BufferArgument buffer) {
  buffer.written = true;
  return {Argument::Kind::buffer, buffer};
}
Argument in_out(const BufferArgument& buffer) { return in(out(buffer).buffer); }

const Argument text = in(string());
const Argument rectangle = in(object(16));
const Argument out_dword = out(object(4));

class Table {
 public:
  Table() {
    add_memory_and_text();
    add_numbers();
    add_rest_of_runtime();
    family_ = KnownFunction::Family::windows;
    add_kernel();
    add_windows_and_sockets();
  }

  std::map<std::string, KnownFunction, std::less<>> functions;

 private:
  struct Row {
    /// Separated by spaces. "strlen|wcslen" gives a function and its twin for wide characters, and
    /// "MessageBox|" stands for "MessageBoxA|MessageBoxW".
    std::string_view names;
    KnownFunction::Passing passing;
    KnownFunction::Result result;
    std::initializer_list<Argument> arguments = {};
    bool returns = true;
  };
  static constexpr bool never_returns = false;

  void add_memory_and_text() {
    add({"memcpy memmove", cdecl, eax, {out(bytes(2)), in(bytes(2)), number}});
    add({"memset", cdecl, eax, {out(bytes(2)), number, number}});
    add({"memcmp _memicmp", cdecl, eax, {in(bytes(2)), in(bytes(2)), number}});
    add({"memchr", cdecl, eax, {in(bytes(2)), number, number}});
    add({"strlen|wcslen _strdup|_wcsdup", cdecl, eax, {text}});
    add({"strnlen|wcsnlen", cdecl, eax, {in(string(1)), number}});
    add({"strcpy|wcscpy", cdecl, eax, {out(string()), text}});
    add({"strcat|wcscat", cdecl, eax, {in_out(string()), text}});
    add({"strncpy|wcsncpy", cdecl, eax, {out(characters(2)), in(string(2)), number}});
    add({"strncat|wcsncat", cdecl, eax, {in_out(string()), in(string(2)), number}});
    add(
        {"strcmp|wcscmp _stricmp|_wcsicmp _strcmpi strstr|wcsstr strspn|wcsspn strcspn|wcscspn "
         "strpbrk|wcspbrk",
         cdecl,
         eax,
         {text, text}});
    add({"strncmp|wcsncmp _strnicmp|_wcsnicmp",
         cdecl,
         eax,
         {in(string(2)), in(string(2)), number}});
    add({"strchr|wcschr strrchr|wcsrchr", cdecl, eax, {text, number}});
    add({"strtok", cdecl, eax, {in_out(string()), text}});
    add({"_strlwr|_wcslwr _strupr|_wcsupr _strrev|_wcsrev", cdecl, eax, {in_out(string())}});
    add(
        {"tolower toupper towlower towupper isalnum isalpha iscntrl isdigit isgraph islower "
         "isprint ispunct isspace isupper isxdigit __isascii isleadbyte iswalnum iswalpha iswdigit "
         "iswlower iswspace iswupper iswxdigit",
         cdecl,
         eax,
         {number}});
    add({"_isctype iswctype", cdecl, eax, {number, number}});
    add({"sprintf", cdecl, eax, {out(string()), text, ellipsis}});
    add({"vsprintf", cdecl, eax, {out(string()), text, number}});
    add({"_snprintf|_snwprintf", cdecl, eax, {out(string(1)), number, text, ellipsis}});
    add({"_vsnprintf|_vsnwprintf", cdecl, eax, {out(string(1)), number, text, number}});
    // The first two dwords are 64 bits of options.
    add({"__stdio_common_vsprintf",
         cdecl,
         eax,
         {number, number, out(string(3)), number, text, number, number}});
    add({"sscanf|swscanf", cdecl, eax, {text, text, ellipsis}});
    add({"vsscanf", cdecl, eax, {text, text, number}});
  }

  void add_numbers() {
    add({"abs labs", cdecl, eax, {number}});
    add({"_rotl _rotr _lrotl _lrotr", cdecl, eax, {number, number}});
    add({"div ldiv", cdecl, edx_eax, {number, number}});
    add({"atoi|_wtoi atol|_wtol", cdecl, eax, {text}});
    add({"_atoi64", cdecl, edx_eax, {text}});
    add({"atof", cdecl, st0, {text}});
    add({"strtol|wcstol strtoul|wcstoul", cdecl, eax, {text, out_dword, number}});
    add({"strtod", cdecl, st0, {text, out_dword}});
    add({"_itoa|_itow _ltoa|_ltow _ultoa|_ultow", cdecl, eax, {number, out(string()), number}});
    add({"rand", cdecl, eax});
    add({"srand", cdecl, none, {number}});
    add({"floor ceil round trunc fabs", cdecl, st0, {real}});
    add({"_hypot", cdecl, st0, {real, real}});
    add({"_isnan _finite", cdecl, eax, {real}});
    add({"_ftol _ftol2", x87, edx_eax, {real}});
    add({"_ftol2_sse", x87, eax, {real}});
    for (const char* name : {"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
                             "sqrt", "exp", "log", "log10"}) {
      add_maths(name, {real});
    }
    for (const char* name : {"atan2", "pow", "fmod"}) add_maths(name, {real, real});
  }

  /// With the forms that the compiler calls when it may treat the function as an intrinsic.
  void add_maths(const std::string& name, std::initializer_list<Argument> arguments) {
    add({name, cdecl, st0, arguments});
    add({"_CI" + name, x87, st0, arguments});
    add({"__libm_sse2_" + name + " _libm_sse2_" + name + "_precise", sse, xmm0, arguments});
  }

  void add_rest_of_runtime() {
    // operator new, new[], delete and delete[], as Microsoft and GCC spell them.
    add({"malloc ??2@YAPAXI@Z ??_U@YAPAXI@Z _Znwj _Znaj", cdecl, eax, {number}});
    add({"free ??3@YAXPAX@Z ??_V@YAXPAX@Z _ZdlPv _ZdaPv", cdecl, none, {number}});
    add({"calloc realloc", cdecl, eax, {number, number}});
    add({"qsort", cdecl, none, {in_out(items(1, 2)), number, number, number}});
    add({"bsearch", cdecl, eax, {number, in(items(2, 3)), number, number, number}});
    add({"clock _errno __iob_func __p__pctype __pctype_func __p___mb_cur_max ___mb_cur_max_func",
         cdecl, eax});
    add({"time", cdecl, eax, {out_dword}});
    add({"fclose ftell fgetc fflush putchar", cdecl, eax, {number}});
    add({"fputc", cdecl, eax, {number, number}});
    add({"fseek", cdecl, eax, {number, number, number}});
    add({"puts getenv|_wgetenv remove system", cdecl, eax, {text}});
    add({"fopen|_wfopen rename", cdecl, eax, {text, text}});
    add({"fputs|fputws", cdecl, eax, {text, number}});
    add({"fgets|fgetws", cdecl, eax, {out(string(1)), number, number}});
    add({"fread", cdecl, eax, {out(items(1, 2)), number, number, number}});
    add({"fwrite", cdecl, eax, {in(items(1, 2)), number, number, number}});
    add({"_read", cdecl, eax, {number, out(bytes(2)), number}});
    add({"_write", cdecl, eax, {number, in(bytes(2)), number}});
    add({"printf|wprintf", cdecl, eax, {text, ellipsis}});
    add({"fprintf|fwprintf", cdecl, eax, {number, text, ellipsis}});
    add({"_EH_prolog", frame, none});

    add({"abort _endthread _invalid_parameter_noinfo_noreturn __report_gsfailure __cxa_rethrow",
         cdecl,
         none,
         {},
         never_returns});
    add({"exit _exit _amsg_exit _endthreadex _Unwind_Resume",
         cdecl,
         none,
         {number},
         never_returns});
    add({"longjmp", cdecl, none, {number, number}, never_returns});
    add({"__cxa_throw", cdecl, none, {number, number, number}, never_returns});
    add({"_invoke_watson", cdecl, none, {number, number, number, number, number}, never_returns});
    add({"_CxxThrowException", stdcall, none, {number, number}, never_returns});
  }

  void add_kernel() {
    add({"ExitProcess ExitThread", stdcall, none, {number}, never_returns});
    add({"FreeLibraryAndExitThread", stdcall, none, {number, number}, never_returns});
    add(
        {"GetLastError GetTickCount timeGetTime GetProcessHeap GetCurrentProcess "
         "GetCurrentProcessId GetCurrentThread GetCurrentThreadId GetCommandLine| GetVersion "
         "GetACP GetOEMCP TlsAlloc IsDebuggerPresent",
         stdcall, eax});
    add({"Sleep SetLastError EnterCriticalSection LeaveCriticalSection", stdcall, none, {number}});
    add({"CloseHandle GetStdHandle TlsGetValue EncodePointer DecodePointer",
         stdcall,
         eax,
         {number}});
    add({"HeapAlloc HeapFree MulDiv", stdcall, eax, {number, number, number}});
    add({"InterlockedIncrement InterlockedDecrement", stdcall, eax, {in_out(object(4))}});
    add({"InterlockedExchange InterlockedExchangeAdd", stdcall, eax, {in_out(object(4)), number}});
    add({"QueryPerformanceCounter QueryPerformanceFrequency", stdcall, eax, {out(object(8))}});
    add({"GetLocalTime GetSystemTime", stdcall, none, {out(object(16))}});
    add({"OutputDebugString|", stdcall, none, {text}});
    add(
        {"GetModuleHandle| LoadLibrary| DeleteFile| GetFileAttributes| SetCurrentDirectory| "
         "lstrlen lstrlen|",
         stdcall,
         eax,
         {text}});
    add({"GetProcAddress", stdcall, eax, {number, number}});  // The name may be an ordinal.
    add({"lstrcpy lstrcpy|", stdcall, eax, {out(string()), text}});
    add({"lstrcat lstrcat|", stdcall, eax, {in_out(string()), text}});
    add({"lstrcpyn lstrcpyn|", stdcall, eax, {out(string(2)), in(string(2)), number}});
    add({"lstrcmp lstrcmp| lstrcmpi lstrcmpi|", stdcall, eax, {text, text}});
    add({"CreateFile|", stdcall, eax, {text, number, number, number, number, number, number}});
    add({"ReadFile", stdcall, eax, {number, out(bytes(2)), number, out_dword, number}});
    add({"WriteFile", stdcall, eax, {number, in(bytes(2)), number, out_dword, number}});
    add({"WriteConsole|", stdcall, eax, {number, in(characters(2)), number, out_dword, number}});
    add({"SetFilePointer", stdcall, eax, {number, number, in_out(object(4)), number}});
    add({"GetFileSize", stdcall, eax, {number, out_dword}});
    add({"GetPrivateProfileInt|", stdcall, eax, {text, text, number, text}});
    add({"GetPrivateProfileString|",
         stdcall,
         eax,
         {text, text, text, out(characters(4)), number, text}});
    add({"WritePrivateProfileString|", stdcall, eax, {text, text, text, text}});
    add({"RegSetValueEx|", stdcall, eax, {number, text, number, number, in(bytes(5)), number}});
    add({"MultiByteToWideChar",
         stdcall,
         eax,
         {number, number, in(characters_or_string(3)), number, out(wide(characters(5))), number}});
    add({"WideCharToMultiByte",
         stdcall,
         eax,
         {number, number, in(wide(characters_or_string(3))), number, out(characters(5)), number,
          number, out_dword}});
  }

  void add_windows_and_sockets() {
    add({"GetDesktopWindow GetActiveWindow GetForegroundWindow GetFocus WSAGetLastError", stdcall,
         eax});
    add(
        {"GetParent GetSystemMetrics GetAsyncKeyState GetKeyState GetDC GetStockObject htons htonl "
         "ntohs ntohl closesocket",
         stdcall,
         eax,
         {number}});
    // The name of a resource may be a number.
    add({"GetDlgItem GetWindowLong| LoadCursor| LoadIcon|", stdcall, eax, {number, number}});
    add({"SendMessage| PostMessage|", stdcall, eax, {number, number, number, number}});
    add({"MessageBox|", stdcall, eax, {number, text, text, number}});
    add({"SetWindowText|", stdcall, eax, {number, text}});
    add({"SetDlgItemText|", stdcall, eax, {number, number, text}});
    add({"GetWindowText|", stdcall, eax, {number, out(string(2)), number}});
    add({"TextOut|", stdcall, eax, {number, number, number, in(characters(4)), number}});
    add({"DrawText|",
         stdcall,
         eax,
         {number, in(characters_or_string(2)), number, in_out(object(16)), number}});
    add({"LoadString|", stdcall, eax, {number, number, out(string(3)), number}});
    add({"GetTextExtentPoint32|",
         stdcall,
         eax,
         {number, in(characters(2)), number, out(object(8))}});
    add({"GetCursorPos", stdcall, eax, {out(object(8))}});
    add({"GetClientRect GetWindowRect", stdcall, eax, {number, out(object(16))}});
    add({"FillRect InvalidateRect", stdcall, eax, {number, rectangle, number}});
    add({"SetRect", stdcall, eax, {out(object(16)), number, number, number, number}});
    add({"OffsetRect", stdcall, eax, {in_out(object(16)), number, number}});
    add({"PtInRect", stdcall, eax, {rectangle, number, number}});
    add({"IntersectRect", stdcall, eax, {out(object(16)), rectangle, rectangle}});
    add({"wsprintf|", cdecl, eax, {out(string()), text, ellipsis}});
    add({"wvsprintf|", stdcall, eax, {out(string()), text, number}});
    add({"mciSendString|", stdcall, eax, {text, out(string(2)), number, number}});

    add({"socket", stdcall, eax, {number, number, number}});
    add({"inet_addr gethostbyname", stdcall, eax, {text}});
    add({"bind connect", stdcall, eax, {number, in(bytes(2)), number}});
    add({"send", stdcall, eax, {number, in(bytes(2)), number, number}});
    add({"recv", stdcall, eax, {number, out(bytes(2)), number, number}});
    add({"sendto", stdcall, eax, {number, in(bytes(2)), number, number, in(bytes(5)), number}});
    add({"setsockopt", stdcall, eax, {number, number, number, in(bytes(4)), number}});
  }

  void add(const Row& row) {
    for (const auto word : std::views::split(row.names, ' ')) {
      const std::string names(word.begin(), word.end());
      const std::size_t bar = names.find('|');
      const std::string first = names.substr(0, bar);
      const bool suffixed = names.ends_with('|');
      add_one(row, suffixed ? first + "A" : first, false);
      if (bar != std::string::npos)
        add_one(row, suffixed ? first + "W" : names.substr(bar + 1), true);
    }
  }

  void add_one(const Row& row, const std::string& name, bool is_wide) {
    KnownFunction& function = functions[name] = {.name = name,
                                                 .family = family_,
                                                 .passing = row.passing,
                                                 .result = row.result,
                                                 .returns = row.returns};
    for (const Argument& argument : row.arguments) {
      switch (argument.kind) {
        case Argument::Kind::number: ++function.dwords; break;
        case Argument::Kind::ellipsis: function.variadic = true; break;
        case Argument::Kind::real:
          ++function.reals;
          if (row.passing == cdecl) function.dwords += 2;
          break;
        case Argument::Kind::buffer:
          function.buffers.push_back(is_wide && argument.buffer.is_text ? wide(argument.buffer)
                                                                        : argument.buffer);
          function.buffers.back().dword = function.dwords++;
      }
    }
  }

  KnownFunction::Family family_ = KnownFunction::Family::c_runtime;
};

}  // namespace table
}  // namespace

BufferArgument::Extent BufferArgument::extent(std::span<const std::uint32_t> arguments) const {
  if (fixed_count != 0) return {.bytes = std::uint64_t{fixed_count} * unit};
  if (counts.empty() || (minus_one_for_terminated && arguments[counts[0]] == 0xFFFFFFFF)) {
    return {.terminated = true};
  }
  std::uint64_t size = unit;
  for (const std::uint32_t count : counts) size *= arguments[count];
  return {.bytes = size, .terminated = terminated};
}

const BufferArgument* KnownFunction::buffer_at(std::uint32_t dword) const {
  const auto found = std::ranges::find(buffers, dword, &BufferArgument::dword);
  return found == buffers.end() ? nullptr : &*found;
}

const KnownFunction* find_known_function(std::string_view name) {
  static const table::Table known;
  const auto found = known.functions.find(name);
  return found == known.functions.end() ? nullptr : &found->second;
}

const KnownFunction* find_known_function(const Import& import) {
  const bool by_ordinal = import.name.empty();
  const KnownFunction* function = find_known_function(
      by_ordinal ? name_of_ordinal(import.library, import.ordinal) : std::string_view(import.name));
  if (function == nullptr || by_ordinal) return function;
  const bool from_its_library =
      function->family == KnownFunction::Family::windows
          ? is_system_library(import.library)
          : runtime_version(import.library) || is_gcc_library(import.library);
  return from_its_library ? function : nullptr;
}

const KnownFunction* find_known_symbol(std::string_view symbol) {
  if (symbol.starts_with('?')) return find_known_function(symbol);
  // Tools differ in how many of the leading underscores they keep.
  while (symbol.starts_with('_')) symbol.remove_prefix(1);
  const std::string bare(symbol.substr(0, symbol.find('@')));
  for (const char* prefix : {"", "_", "__"}) {
    if (const KnownFunction* function = find_known_function(prefix + bare)) return function;
  }
  return nullptr;
}

}  // namespace doppel::emu
