#pragma once

#include <functional>
#include <vector>

#include "harness/side/emulated.hpp"
#include "harness/side/port_variables.hpp"

namespace doppel {

/// The port, run natively under the guard.
class NativeSide final : public Side {
 public:
  /// `binary` has the callees that are left original; null if it is not at hand.
  NativeSide(World& world, CallLog& calls, const EmulatedSide* binary);

  void run(const Case& values, Outcome& outcome) override;

  [[nodiscard]] std::vector<std::string> objections() override;

  /// The one that is running. Outside a port, ends the process.
  static NativeSide& current();
  void call(const CalleeDeclaration& callee, const NativeWord* arguments, NativeWord* result);
  /// Runs the runtime model `name` on the port's behalf.
  std::uint64_t call_runtime(std::string_view name, std::initializer_list<std::uint32_t> words);
  [[nodiscard]] const World& world() const { return world_; }

 private:
  void take_way_out(Outcome& outcome) const;
  void poison_freed();
  void restore_freed(Outcome& outcome);

  World& world_;
  CallLog& calls_;
  const Marshaller& marshaller_;
  const Routine& routine_;
  const EmulatedSide* binary_;
  std::unique_ptr<Runner> original_callees_;
  std::vector<NativeWord> slots_, result_;
  PortVariables variables_{world_.schema};
  std::size_t runs_until_look_ = 1;
  std::vector<std::vector<std::uint8_t>> freed_contents_;  ///< For each range that it has freed.
  double seconds_allowed_;
  std::string problem_;  ///< Outlives the jump by which a port is abandoned.
};

}  // namespace doppel
