#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "ports/ddsystem/archive/archive.hpp"

namespace ddsystem {

/// The suffix that suits `content`, such as ".ogg"; ".bin" if it is of no known kind.
std::string_view suffix_for(std::span<const std::uint8_t> content);

/// Names the files of one archive. Each name is a single, visible, printable path component, and
/// differs from all earlier ones by more than the case of ASCII letters.
class FileNames {
 public:
  std::string add(const Entry& entry, std::string_view suffix);

 private:
  std::set<std::string> taken_;
};

}  // namespace ddsystem
