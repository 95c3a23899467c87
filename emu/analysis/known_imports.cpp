#include "emu/analysis/known_imports.hpp"

#include <array>
#include <charconv>

#include "emu/support/words.hpp"

// Call sites show most of this. The lists are for what they get wrong: a call made while the
// arguments of another are being pushed, or one whose arguments are removed much later.

namespace doppel::emu {
namespace {

/// By number of dwords. A final A or W is left out.
constexpr std::array<std::string_view, 5> windows_functions{
    "GetLastError GetTickCount timeGetTime GetProcessHeap GetCurrentProcess GetCurrentProcessId "
    "GetCurrentThread GetCurrentThreadId GetCommandLine GetVersion GetACP GetOEMCP TlsAlloc "
    "GetDesktopWindow GetActiveWindow GetForegroundWindow GetFocus IsDebuggerPresent "
    "WSAGetLastError",
    "Sleep SetLastError CloseHandle GetModuleHandle LoadLibrary GetStdHandle lstrlen TlsGetValue "
    "EnterCriticalSection LeaveCriticalSection InterlockedIncrement InterlockedDecrement GetParent "
    "QueryPerformanceCounter QueryPerformanceFrequency GetSystemMetrics GetAsyncKeyState GetDC "
    "GetKeyState GetStockObject OutputDebugString EncodePointer DecodePointer ExitProcess htons "
    "htonl",
    "GetProcAddress GetDlgItem GetWindowLong lstrcpy lstrcat lstrcmp lstrcmpi LoadCursor LoadIcon",
    "HeapAlloc HeapFree MulDiv lstrcpyn", "SendMessage PostMessage MessageBox"};

constexpr std::array<std::string_view, 5> c_functions{
    "rand clock _errno __iob_func _ftol* _CI* abort",
    "srand malloc free strlen wcslen atoi atol atof abs labs toupper tolower is* time fclose ftell "
    "fgetc puts putchar exit _strdup ??2@YAPAXI@Z ??3@YAXPAX@Z",
    "strcpy strcat strcmp _stricmp strchr strrchr strstr strtok calloc realloc fopen fputs fputc",
    "memcpy memmove memset memcmp memchr strncpy strncat strncmp _strnicmp fseek fgets strtol "
    "_itoa",
    "fread fwrite qsort"};

std::optional<std::uint32_t> find_in(const std::array<std::string_view, 5>& lists,
                                     std::string_view name) {
  for (std::uint32_t dwords = 0; dwords < lists.size(); ++dwords) {
    if (is_one_of(name, lists[dwords])) return dwords;
  }
  return {};
}

ImportShape c_shape(std::string_view name) {
  using enum Prototype::Result;
  ImportShape shape{.pops = false, .dwords = find_in(c_functions, name)};
  if (shape.dwords) shape.result = is_one_of(name, "srand free exit abort qsort ??3*") ? none : eax;
  if (is_one_of(name, "strlen strchr strrchr memchr atoi atol atof strtol puts _strdup"))
    shape.buffers = "r";
  if (is_one_of(name, "strcmp strncmp _stricmp _strnicmp strstr memcmp fopen"))
    shape.buffers = "rr";
  if (is_one_of(name, "strcpy strncpy strcat strncat memcpy memmove")) shape.buffers = "wr";
  if (is_one_of(name, "memset fread fgets")) shape.buffers = "w";
  const bool unary =
      is_one_of(name, "sin cos tan asin acos atan sqrt exp log log10 floor ceil fabs");
  if (unary || is_one_of(name, "pow atan2 fmod _hypot")) {
    shape.dwords = unary ? 2 : 4;
    shape.real_arguments = true;
  }
  if (shape.real_arguments || is_one_of(name, "atof strtod _CI*")) shape.result = st0;
  if (is_one_of(name, "_ftol*")) shape.result = edx_eax;
  if (is_one_of(name, "_ftol* _CI*"))
    shape.x87_arguments = is_one_of(name, "_CIpow _CIatan2 _CIfmod") ? 2 : 1;
  return shape;
}

}  // namespace

Parameter ImportShape::use_of(std::uint32_t dword) const {
  if (dword >= buffers.size()) return {.kind = Parameter::Kind::integer, .size = 4};
  const bool written = buffers[dword] == 'w';
  return {.kind = Parameter::Kind::pointer,
          .size = 4,
          .read = written ? 0U : 1U,
          .written = written ? 1U : 0U,
          .element = 1,
          .certain = true};
}

ImportShape shape_of(const Import& import) {
  std::string_view name = import.name;
  const std::string library = lower_case(import.library);
  if (is_one_of(library, "msvcr* ucrtbase* crtdll* vcruntime* api-ms-win-crt*"))
    return c_shape(name);
  if (is_one_of(name, "wsprintf*")) return {.pops = false};

  const std::string_view size = name.substr(name.rfind('@') + 1);
  std::uint32_t bytes = 0;
  if (name.starts_with('_') && name.contains('@') &&
      std::from_chars(size.begin(), size.end(), bytes).ptr == size.end() && bytes <= 256) {
    return {.pops = true, .dwords = bytes / 4};
  }
  std::optional<std::uint32_t> dwords = find_in(windows_functions, name);
  if (!dwords && (name.ends_with('A') || name.ends_with('W'))) {
    dwords = find_in(windows_functions, name.substr(0, name.size() - 1));
  }
  if (dwords ||
      is_one_of(library, "kernel32* user32* gdi32* advapi32* winmm* ole32* shell32* ws2_32*")) {
    return {.pops = true, .dwords = dwords};
  }
  return {};
}

}  // namespace doppel::emu
