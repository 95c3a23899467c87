#pragma once

#include <functional>
#include <vector>

#include "harness/compare/emulated.hpp"

namespace doppel {

/// The port, run natively under the guard.
class NativePort final : public Side {
 public:
  /// `emulator` gives what runs callees that are left original; null without the binary.
  NativePort(Stage& stage, CallLog& calls, const Bridge& bridge,
             std::function<EmulatedOriginal*()> emulator);

  void run(const Case& values, Outcome& outcome) override;

  /// The one that is running. Outside a port, ends the process.
  static NativePort& current();
  void call(const CalleeDeclaration& callee, const Slot* arguments, Slot* result);
  /// Runs the runtime model `name` on the port's behalf.
  std::uint64_t call_runtime(std::string_view name, std::initializer_list<std::uint32_t> words);
  [[nodiscard]] const Stage& stage() const { return stage_; }

 private:
  void take_way_out(Outcome& outcome) const;

  Stage& stage_;
  CallLog& calls_;
  const Bridge& bridge_;
  const Routine& routine_;
  std::function<EmulatedOriginal*()> emulator_;
  std::vector<Slot> slots_, result_;
  double seconds_allowed_;
  std::string problem_;  ///< Outlives the jump by which a port is abandoned.
};

}  // namespace doppel
