#include "emu/cpu/stop.hpp"

#include "emu/support/format.hpp"

namespace doppel::emu {
namespace {

std::string describe_exception(const Stop& stop) {
  switch (stop.tag) {
    case Stop::divide_error: return "had a divide error";
    case Stop::invalid_opcode: return "ran an invalid instruction";
    case Stop::general_protection: return "ran a privileged instruction";
    case Stop::misaligned: return "gave an SSE instruction an address that is no multiple of 16";
    default: return fmt::format("raised interrupt 0x{:X}", stop.tag);
  }
}

std::string describe_unsupported(const Stop& stop) {
  const char* const name = stop.mnemonic.data();
  switch (static_cast<Stop::Reason>(stop.tag)) {
    case Stop::Reason::varies:
      return fmt::format("reached `{}`, whose result differs between CPUs or runs", name);
    case Stop::Reason::inexact:
      return fmt::format("reached `{}`, which doppel cannot run exactly in this form", name);
    case Stop::Reason::mode:
      return fmt::format("used `{}` to set a mode in which doppel cannot run code exactly", name);
    case Stop::Reason::undecodable:
      return "reached bytes that are no instruction that doppel knows";
  }
  return {};
}

}  // namespace

std::string describe(const Stop& stop) {
  using enum Stop::Kind;
  if (stop.reason != nullptr) return stop.reason;
  switch (stop.kind) {
    case returned: return "returned";
    case intercepted: return fmt::format("reached {}", stop.at);
    case read_fault: return fmt::format("read unmapped memory near {}, at {}", stop.page, stop.at);
    case write_fault:
      return fmt::format("wrote to unmapped or read-only memory near {}, at {}", stop.page,
                         stop.at);
    case fetch_fault: return fmt::format("jumped to memory that is not code, near {}", stop.page);
    case exception: return fmt::format("{} at {}", describe_exception(stop), stop.at);
    case out_of_budget: return fmt::format("used up its budget, near {}", stop.at);
    case missing_code: return fmt::format("reached missing code (int3) at {}", stop.at);
    case unsupported: return fmt::format("{}, at {}", describe_unsupported(stop), stop.at);
    case changed_code: return fmt::format("wrote over its own code at {}", stop.at);
    case unknown_import: return "used an import that has no model";
  }
  return {};
}

}  // namespace doppel::emu
