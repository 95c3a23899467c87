#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <map>

#include "harness/explain/divergence.hpp"
#include "harness/support/program.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

namespace fs = std::filesystem;

bool is_port_source(std::string_view line) {
  return !line.starts_with('?') && !line.ends_with(":0") && !line.ends_with(":?") &&
         !line.contains("/include/c++/") && !line.contains("/include/doppel/") &&
         !line.contains("harness/side/");
}

std::string look_up(const std::string& addresses) {
  const std::string tool = fs::exists(DOPPEL_ADDR2LINE) ? DOPPEL_ADDR2LINE : "addr2line";
  const std::string command = fmt::format("{} -i -e {}{} 2>/dev/null", shell_word(tool),
                                          shell_word(program_path().string()), addresses);
  // NOLINTNEXTLINE(bugprone-command-processor): every word of the command is quoted.
  const std::unique_ptr<FILE, int (*)(FILE*)> output(::popen(command.c_str(), "r"), ::pclose);
  std::array<char, 4096> text{};
  while (output && std::fgets(text.data(), text.size(), output.get()) != nullptr) {
    std::string_view line = trim(text.data());
    line = line.substr(0, line.find(" (discriminator"));
    if (!is_port_source(line)) continue;
    const fs::path path = fs::path(line).lexically_normal();
    const fs::path nearby = path.lexically_proximate(fs::current_path());
    return (*nearby.begin() == ".." ? path : nearby).string();
  }
  return {};
}

}  // namespace

std::string port_source_line(const Outcome& failed) {
  Dl_info program{};
  ::dladdr(reinterpret_cast<void*>(&look_up), &program);
  // A program that is not position-independent is loaded where its file says.
  const auto base = reinterpret_cast<std::uintptr_t>(program.dli_fbase);
  const std::uintptr_t bias = base >> 32 == 0 ? 0 : base;
  std::string addresses;
  for (const std::uintptr_t frame : failed.port_stack) {
    Dl_info owner{};
    if (::dladdr(reinterpret_cast<void*>(frame), &owner) != 0 &&
        owner.dli_fbase == program.dli_fbase) {
      addresses += fmt::format(" 0x{:x}", frame - bias);
    }
  }
  if (addresses.empty()) return {};
  static std::map<std::string, std::string> known;
  const auto [entry, added] = known.try_emplace(addresses);
  if (added) entry->second = look_up(addresses);
  return entry->second;
}

}  // namespace doppel
