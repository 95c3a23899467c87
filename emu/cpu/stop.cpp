#include "emu/cpu/stop.hpp"

#include "emu/support/format.hpp"

namespace doppel::emu {

std::string describe(const Stop& stop) {
  using enum Stop::Kind;
  switch (stop.kind) {
    case returned: return "returned";
    case intercepted: return fmt::format("reached {}", stop.at);
    case read_fault: return fmt::format("read unmapped memory near {}, at {}", stop.page, stop.at);
    case write_fault:
      return fmt::format("wrote to unmapped or read-only memory near {}, at {}", stop.page,
                         stop.at);
    case fetch_fault: return fmt::format("jumped to memory that is not code, near {}", stop.page);
    case exception:
      if (stop.tag == 0) return fmt::format("had a divide error at {}", stop.at);
      if (stop.tag == 6) return fmt::format("ran an invalid instruction at {}", stop.at);
      if (stop.tag == 13) return fmt::format("ran a privileged instruction at {}", stop.at);
      return fmt::format("raised interrupt 0x{:X} at {}", stop.tag, stop.at);
    case out_of_budget: return fmt::format("used up its budget, near {}", stop.at);
    case missing_code: return fmt::format("reached missing code (int3) at {}", stop.at);
    case unsupported:
      return fmt::format("reached an instruction whose result differs between CPUs or runs, at {}",
                         stop.at);
    case changed_code: return fmt::format("wrote over its own code at {}", stop.at);
    case unknown_import: return "used an import that has no model";
  }
  return {};
}

}  // namespace doppel::emu
