#pragma once

#include <map>
#include <span>
#include <vector>

#include "emu/analysis/usage.hpp"
#include "emu/trace/trace.hpp"

namespace doppel::emu {

/// A place on the stack at which one thing is likely to end and another to start.
struct FrameMark {
  enum class Kind : std::uint8_t {
    taken,  ///< The function takes its address, or indexes from it.
    read,   ///< The function reads it directly.
    saved,  ///< A saved register. No variable reaches across it.
    back,   ///< A return address.
  };

  Address address;
  Kind kind;
};

/// Works out, from their code, how functions lay out their stack frames.
class Locals {
 public:
  explicit Locals(const Image& image) : analysis(image) {}

  /// The marks of every function that is running at a step of a trace, by address.
  std::vector<FrameMark> marks_at(const Trace& trace, std::size_t step);
  /// Adds those of one function, which was entered with ESP at `entry_esp` and has got to `site`
  /// with ESP at `esp`.
  void add_marks(Address function, Address entry_esp, Address site, Address esp,
                 std::vector<FrameMark>& marks);

  UsageAnalysis analysis;

 private:
  using Offsets = std::vector<std::pair<std::uint32_t, FrameMark::Kind>>;

  /// Counted from ESP at the function's entry.
  const Offsets& offsets_in(Address function);

  std::map<Address, Offsets> offsets_;
};

}  // namespace doppel::emu
