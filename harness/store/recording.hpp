#pragma once

/// What the original did on some cases, for machines without the binary.

#include <filesystem>
#include <set>

#include "harness/model/result.hpp"
#include "harness/model/subject.hpp"
#include "harness/world/schema.hpp"

namespace doppel {

/// Bytes at an offset or an address.
struct ByteRun {
  std::uint32_t start;
  std::vector<std::uint8_t> bytes;
};

struct Recording {
  /// What must be known before there is a schema.
  struct Header {
    Address entry;
    bool uses_rand = false;
    std::string sha256;  ///< Of the binary.
    std::uint32_t chain_depth = Schema::usual_depth;
  };
  struct Entry {
    Case values;
    Address exit;
    std::vector<std::uint8_t> result, calls;
    std::vector<ByteRun> writes;
    std::vector<std::uint8_t> pointees;
    std::uint32_t float_modes = 0;
    std::vector<AddressRange> freed;
    std::uint32_t allocations = 0;
  };

  std::vector<Entry> entries;
  CoverageCounts coverage;       ///< That these cases had when they were recorded.
  std::set<std::string> models;  ///< The runtime models that answered.
};

/// The file's text. Throws Error.
std::string read_recording(const std::filesystem::path& path);
/// Throws Error, naming `source`, if the text is damaged.
Recording::Header parse_recording_header(std::string_view text, std::string_view source);
/// The subject's recording. Throws Error if it is damaged, is from another binary than the one
/// pinned, or no longer fits the binding.
Recording parse_recording(const Subject& subject, const Schema& schema);

}  // namespace doppel
