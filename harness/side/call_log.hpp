#pragma once

#include <vector>

#include "harness/model/difference.hpp"
#include "harness/side/pointee_log.hpp"

namespace doppel {

/// Logs and answers the calls that a side makes to stubs and models. Both sides go through it.
///
/// A log holds, for each call, the callee's index in a byte; then for each argument a 4-byte length
/// and that many bytes. For a value, they are the value. For a pointer, they are its identity in 4
/// bytes, then what it points to. Recordings store logs, so a change here is one of their format.
class CallLog {
 public:
  explicit CallLog(World& world);

  void begin(std::vector<std::uint8_t>& log) {
    (log_ = &log)->clear();
    made_ = 0;
    for (std::uint32_t& count : counts_) count = 0;
  }
  /// Before `answer`, for the side that leads.
  void lead_pointees(std::uint32_t callee, std::span<const std::uint32_t> words,
                     PointeeLog::Site site);
  /// Runs guarded: an argument can be a bad pointer, and a model can fail.
  void answer(std::uint32_t callee, const NativeWord* arguments, NativeWord* result, bool for_port);

  [[nodiscard]] std::vector<LoggedCall> read(std::span<const std::uint8_t> log) const;

  /// What Memory::log_changes wrote, as "{name = value}".
  [[nodiscard]] std::string format_stores(std::span<const std::uint8_t> bytes) const;

  const Marshaller routine;             ///< For the routine itself.
  std::vector<Marshaller> marshallers;  ///< For each of the routine's calls.
  /// For each of those and each of its arguments. The binding gives some; the judge adds more.
  std::vector<std::vector<PointeeLog::Reach>> reaches;
  PointeeLog pointees;

 private:
  void log_pointer(const Marshaller::Argument& argument, const NativeWord* slots,
                   bool content_matters, bool for_port);
  /// Room for `size` more bytes of the call that is being logged.
  std::uint8_t* extend(std::size_t size) {
    if (entry_size_ + size > entry_.size()) [[unlikely]] {
      entry_.resize(2 * (entry_size_ + size));
    }
    return entry_.data() + std::exchange(entry_size_, entry_size_ + size);
  }
  std::uint8_t* append(const void* bytes, std::size_t size) {
    std::uint8_t* room = extend(size);
    copy_bytes(room, bytes, size);
    return room;
  }
  [[nodiscard]] std::string format(const Marshaller::Argument& argument,
                                   std::span<const std::uint8_t> bytes) const;

  World& world_;
  std::vector<std::uint8_t>* log_ = nullptr;
  std::vector<std::uint32_t> counts_;
  std::vector<std::uint8_t> entry_, changes_;
  std::size_t entry_size_ = 0;
  std::uint32_t made_ = 0;
};

}  // namespace doppel
