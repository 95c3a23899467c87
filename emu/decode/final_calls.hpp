#pragma once

#include <map>
#include <utility>

#include "emu/decode/instruction.hpp"
#include "emu/image/image.hpp"

namespace doppel::emu {

/// Finds callees whose every path ends the process or throws. Missing code may return.
class FinalCalls {
 public:
  explicit FinalCalls(const Image& image) : image_(image) {}

  /// `depth` is how many calls deep the search already is.
  bool is_final(const Instruction& call, int depth = 0);

 private:
  [[nodiscard]] bool kills_own_process(const Instruction& call) const;
  bool always_ends(Address entry, int depth);

  const Image& image_;
  std::map<std::pair<Address, int>, bool> known_;
};

}  // namespace doppel::emu
