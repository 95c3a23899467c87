#pragma once

#include <map>

#include "emu/analysis/locals.hpp"
#include "emu/trace/origins.hpp"
#include "harness/world/world.hpp"

namespace doppel {

/// Finds where the original runs off the end of an array of its own: a local, or one in its image.
///
/// A binary does not say where an array ends, only where other code refers to something. So it
/// takes two witnesses to call an input impossible: the access is past such a place, and the port
/// fails on an index too. A port whose array is too short starts failing where the original refers
/// to nothing.
class Overruns {
 public:
  struct Finding {
    bool is_certain = false;  ///< The input is impossible. Otherwise doppel cannot tell.
    std::string reason;
  };

  Overruns(World& world, emu::Locals& locals) : world_(world), locals_(locals) {}

  /// Leaving the frame, or overflowing a declared global or a block, with no need to ask the port.
  std::optional<Finding> plain_in(const emu::Trace& trace);
  /// For a case on which the sides differ.
  std::optional<Finding> likely_in(const emu::Trace& trace, const Outcome& port);
  /// For a case on which they agree: an array may well be indexed from its end.
  void note_agreement(const emu::Trace& trace);
  /// Arrays whose end the two witnesses have not agreed on.
  [[nodiscard]] std::vector<std::string> objections() const;

 private:
  struct Indexing {
    std::size_t step;
    const emu::Access* access;
    emu::Origin origin;
    Address place;  ///< The element; for a model, the last byte.
  };
  /// Offsets from an array's start at which the port has failed.
  struct Failures {
    std::uint32_t at_an_end = none, least = none;
    bool below_start = false, agreed_below_start = false;
    bool is_unchecked = false;  ///< The port crashed, so a smaller overrun of its may go unseen.
    std::string what;
  };

  [[nodiscard]] std::vector<Indexing> indexings_in(const emu::Trace& trace) const;
  const std::vector<emu::FrameMark>& marks_for(const emu::Trace& trace, const Indexing& indexing);
  bool leaves_frame(const emu::Trace& trace, const Indexing& indexing);
  /// The first place from `from` on at which something else may start.
  Address next_end(const emu::Trace& trace, const Indexing& indexing, Address from);
  [[nodiscard]] std::string describe(const emu::Trace& trace, const Indexing& indexing) const;

  World& world_;
  emu::Locals& locals_;
  std::map<std::array<std::uint32_t, 3>, std::vector<emu::FrameMark>> marks_;
  std::map<std::pair<Address, Address>, Failures> failures_;  ///< By instruction and array.
};

}  // namespace doppel
