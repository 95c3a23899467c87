#pragma once

#include "harness/drive/check.hpp"

namespace doppel {

struct RecordOptions {
  CheckOptions check;
  /// Cases are added until the file has about this many bytes. Saved cases, and those that
  /// coverage needs, are kept whatever their size.
  std::uint64_t size = 60'000;
  /// Called just before the file is written. It may throw Error to prevent that.
  std::function<void()> before_writing;
};

/// Checks the routine and, if it passes, writes its recording into its corpus folder. The result
/// is then that of checking against the recording; otherwise it says why there is none, and an
/// earlier recording is left as it was.
Result record(const Subject& subject, const RecordOptions& options = {});

}  // namespace doppel
