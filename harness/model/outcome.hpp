#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "emu/cpu/stop.hpp"
#include "emu/memory/memory.hpp"
#include "harness/model/case.hpp"

namespace doppel {

/// Everything that a caller could observe of one run.
struct Outcome {
  enum class Ending : std::uint8_t {
    finished,  ///< By a return or an exit. Only then do the fields up to `freed` count.
    failed,    ///< A fault, a hang, an exception, undefined behaviour.
    unknown,   ///< Something was reached that the binding has to declare.
  };

  Ending ending = Ending::finished;
  Address exit;                      ///< Null for a return.
  std::vector<std::uint8_t> result;  ///< At its declared width; or an exit's outputs, as dwords.
  emu::Changes changes;
  std::vector<std::uint8_t> calls;  ///< See CallLog.

  std::vector<std::uint8_t> pointees;  ///< See PointeeLog.
  std::uint32_t float_modes = 0;       ///< See `changed_float_modes`.
  std::vector<AddressRange> freed;     ///< Blocks and objects.

  std::uint32_t allocations = 0;  ///< Requests, granted or not.
  std::int64_t cost = 0;          ///< The blocks that emulated code ran.
  bool took_new_edge = false;     ///< One that its side has not been told to count as covered.

  std::string problem;  ///< Unless it finished: "had a divide error at 0x401003".
  emu::Stop stop;       ///< Of an original that did not finish.
  std::vector<std::uintptr_t> port_stack;  ///< Of a port that failed, innermost first.

  [[nodiscard, gnu::always_inline]] bool same_as(const Outcome& other) const {
    return ending == other.ending && exit == other.exit && same(result, other.result) &&
           same(changes, other.changes) && same(calls, other.calls) &&
           same(pointees, other.pointees) && float_modes == other.float_modes;
  }

 private:
  template <class T>
  static bool same(const std::vector<T>& left, const std::vector<T>& right) {
    return left.size() == right.size() &&
           same_bytes(left.data(), right.data(), left.size() * sizeof(T));
  }
};

/// Whatever turns a case into an outcome: emulated code, native code, or a recording.
class Side {
 public:
  virtual ~Side() = default;

  /// The case is already loaded into the world, which is left as it was found.
  virtual void run(const Case& values, Outcome& outcome) = 0;
  /// The runtime models that have answered its calls.
  [[nodiscard]] virtual std::set<std::string> models_used() const { return {}; }
  /// What its runs so far have done that no outcome shows, and so keeps it from passing.
  [[nodiscard]] virtual std::vector<std::string> objections() { return {}; }
};

}  // namespace doppel
