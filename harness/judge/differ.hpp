#pragma once

#include <optional>
#include <set>

#include "harness/side/call_log.hpp"

namespace doppel {

/// Finds and names the first difference between two outcomes of the case loaded.
///
/// C++ leaves a struct's padding indeterminate, so what the port does to it is not compared. What
/// the original does to it is, since that may be a field which the port's struct lacks, unless the
/// byte is known to take garbage.
class Differ {
 public:
  Differ(const World& world, const CallLog& calls, const Marshaller& marshaller)
      : world_(world), calls_(calls), marshaller_(marshaller) {}

  [[nodiscard]] std::optional<Difference> first(const Outcome& original, const Outcome& port) const;

  /// The original's outcome, without the garbage that it has been seen to leave in padding.
  [[nodiscard]] Outcome without_garbage(Outcome outcome) const;

  std::set<Address> garbage_padding;

 private:
  [[nodiscard]] std::string way_out(const Outcome& outcome) const;
  [[nodiscard]] Difference value(Difference::Kind kind, std::string name, const Type& type,
                                 const std::uint8_t* original, const std::uint8_t* port) const;
  [[nodiscard]] std::optional<Difference> in_calls(const Outcome& original,
                                                   const Outcome& port) const;
  [[nodiscard]] bool is_own_copy(const Marshaller::Argument& argument,
                                 std::span<const std::uint8_t> original,
                                 std::span<const std::uint8_t> port, bool has_pointee) const;
  [[nodiscard]] std::optional<Difference> in_pointees(const Outcome& original,
                                                      const Outcome& port) const;
  [[nodiscard]] std::optional<Difference> in_all(const Outcome& original,
                                                 const Outcome& port) const;
  [[nodiscard]] std::optional<Difference> in_freed(const Outcome& original,
                                                   const Outcome& port) const;
  [[nodiscard]] bool is_indeterminate(Address byte, bool is_padding, std::uint8_t original) const;
  [[nodiscard]] std::optional<Difference> in_result(const Outcome& original,
                                                    const Outcome& port) const;
  [[nodiscard]] std::optional<Difference> in_memory(const Outcome& original,
                                                    const Outcome& port) const;

  const World& world_;
  const CallLog& calls_;
  const Marshaller& marshaller_;
};

}  // namespace doppel
