#pragma once

/// Runs one function of an image, with no port and no binding.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "doppel/convention.hpp"
#include "emu/image/image.hpp"
#include "harness/model/number_set.hpp"

namespace doppel {

/// "i8" to "u64", "f32", "f64" or "bool".
std::optional<NumberSet> number_type(std::string_view name);
/// "cdecl", "stdcall", "thiscall", "fastcall", or registers such as "edx,ecx". Throws Error.
Convention parse_convention(std::string_view text);

/// A number, or a pointer to bytes.
struct CallArgument {
  /// Reads "i32:-5", "f64:2.5", "str:hello", "hex:00ff" or "zeros:64". Throws Error.
  static CallArgument parse(std::string_view text);

  std::optional<NumberSet> type;  ///< None for a pointer.
  std::uint64_t bits = 0;
  std::vector<std::uint8_t> bytes;
};

struct CallRequest {
  Address entry;
  Convention convention;
  std::vector<CallArgument> arguments;
  std::optional<NumberSet> result;  ///< None for void.
  std::uint16_t fpu_control = 0x027F;
  std::int64_t budget = 0;  ///< In blocks.
};

struct CallReport {
  enum class Ending : std::uint8_t {
    returned,
    wrong_convention,  ///< It returned, but not as the request says that it would.
    fault,
    out_of_budget,
    unknown_import,
    unknown_code,
  };
  struct Change {
    Address address;
    std::string place;  ///< "arg1+4", "heap+8" or the image's name for the address.
    std::vector<std::uint8_t> before, after;

    bool operator==(const Change&) const = default;
  };

  Ending ending = Ending::returned;
  std::string problem;  ///< Unless it returned.
  std::uint64_t result = 0;
  std::string points_to;        ///< The place, if the result points into an argument.
  std::vector<Change> changes;  ///< Runs of changed bytes outside the stack, by address.
  std::vector<std::vector<std::uint8_t>> buffers;  ///< What each argument points to, at the end.
  std::vector<std::string> notes;
};

std::string_view name_of(CallReport::Ending ending);

/// Throws Error if the request cannot be made.
CallReport call(const emu::Image& image, const CallRequest& request);

}  // namespace doppel
