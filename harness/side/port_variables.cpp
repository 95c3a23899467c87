#include "harness/side/port_variables.hpp"

#include "harness/support/program.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

/// Those of doppel, of the libraries that it links and of the compiler change by themselves. A
/// function's static variable is seen by no other routine.
bool can_be_a_ports(const ProgramVariable& variable) {
  return !variable.symbol.contains('.') && !variable.symbol.contains('@') &&
         !is_one_of(variable.symbol,
                    "__* _ZZ* _ZG* _ZT* _ZSt* _ZNSt* _ZN6doppel* _ZN6fuzzer* _ZN3fmt* _ZN3CLI* "
                    "_ZN7testing* "
                    "_ZN8nlohmann* _ZN2rc* _ZN4llvm* _ZN6__* _ZN7__* _ZN11__* _ZN14__* environ") &&
         !is_one_of(variable.source, "Fuzzer* sanitizer_* asan_* lsan_* ubsan_* interception_*");
}

/// Some compilers count the gap after a variable, which ASan guards, as part of it.
[[gnu::no_sanitize("address")]] bool copy_if_changed(const std::uint8_t* from,
                                                     std::span<std::uint8_t> to) {
  std::uint8_t changed = 0;
  for (std::size_t at = 0; at < to.size(); ++at) {
    changed |= static_cast<std::uint8_t>(to[at] ^ from[at]);
    to[at] = from[at];
  }
  return changed != 0;
}

}  // namespace

PortVariables::PortVariables(const Schema& schema) {
  using Range = std::pair<const std::uint8_t*, const std::uint8_t*>;
  std::set<Range> tied;
  for (const Object& object : schema.objects) {
    const auto* start = static_cast<const std::uint8_t*>(object.native);
    if (start != nullptr) tied.emplace(start, start + object.size);
  }
  for (const ProgramVariable& variable : program_variables()) {
    if (!can_be_a_ports(variable)) continue;
    const std::string name = variable.name();
    if (std::ranges::any_of(schema.routine.ignored,
                            [&](const std::string& pattern) { return matches(pattern, name); }))
      continue;
    const auto watch = [&](const std::uint8_t* begin, const std::uint8_t* end) {
      if (begin >= end) return;
      Watched& part = watched_.emplace_back(
          name, begin, std::vector<std::uint8_t>(static_cast<std::size_t>(end - begin)));
      copy_if_changed(begin, part.bytes);
      size_ += part.bytes.size();
    };
    // Only part of a variable may be tied.
    const std::uint8_t* begin = variable.start;
    const std::uint8_t* const end = begin + variable.size;
    for (const auto& [tied_begin, tied_end] : tied) {
      if (tied_end <= begin || tied_begin >= end) continue;
      watch(begin, tied_begin);
      begin = tied_end;
    }
    watch(begin, end);
  }
}

void PortVariables::look() {
  for (Watched& part : watched_) {
    if (copy_if_changed(part.start, part.bytes)) written.insert(part.name);
  }
}

}  // namespace doppel
