#pragma once

#include <map>

#include "emu/analysis/locals.hpp"
#include "emu/image/known_functions.hpp"
#include "harness/world/marshaller.hpp"

namespace doppel {

/// Logs what each callee could read through its pointers beyond their declared types, and the text
/// that the routine returns.
///
/// Only the original's side can know how far a pointer reaches, so it *leads*: its entries give the
/// sizes. The port *follows*, and logs as many bytes from each of its own pointers.
class PointeeLog {
 public:
  /// An entry is this, `size` bytes, a mask for them, and `changes` bytes as Memory::log_changes
  /// writes them. Recordings store entries, so a change here is one of their format.
  struct Header {
    std::uint32_t call;  ///< Its place in the log of calls; `none` for the result.
    std::uint32_t argument;
    Address address;        ///< The original's pointer.
    std::uint32_t size;     ///< Bytes that the original had not set are masked.
    std::uint32_t certain;  ///< The callee may not read the bytes after these.
    std::uint32_t changes;  ///< Stores so far into the objects that it leads to.
  };
  struct Entry {
    Header header;
    std::span<const std::uint8_t> bytes, mask, changes;
  };
  /// Throws Error if the log is damaged.
  static std::vector<Entry> read(std::span<const std::uint8_t> log);

  /// What is known of how far a callee reads through one argument.
  struct Reach {
    std::uint32_t bytes = 0;  ///< At least.
    bool is_exact = false;    ///< And no further.
    const emu::BufferArgument* known = nullptr;
  };
  /// A call as the original makes it.
  struct Site {
    Address back;  ///< The return address.
    Address esp;
    auto operator<=>(const Site&) const = default;
  };

  explicit PointeeLog(World& world) : world_(world) {}

  /// `garbage` is what the stack holds where nothing was stored.
  void lead(std::vector<std::uint8_t>& log, std::uint32_t garbage) {
    (log_ = &log)->clear();
    plan_.clear();
    garbage_ = garbage;
    follows_ = false;
  }
  /// Follows the side that led last, or `plan`.
  void follow(std::vector<std::uint8_t>& log) {
    (log_ = &log)->clear();
    followed_ = 0;
    follows_ = true;
  }
  void set_plan(const std::vector<std::uint8_t>& plan) { plan_ = plan; }

  /// For the leader. `words` are all the dwords of the call's arguments.
  void add(std::uint32_t call, std::uint32_t index, const Marshaller& callee, const Reach& reach,
           std::span<const std::uint32_t> words, Site site);
  void add_result(const Marshaller::Argument& result, Address address);
  /// For the follower. `pointer` gives the native address in an argument.
  template <class Pointer>
  void add_followed(std::uint32_t call, Pointer pointer) {
    for (Header header{}; followed_ < plan_.size();) {
      std::memcpy(&header, &plan_[followed_], sizeof header);
      if (header.call > call) return;
      if (header.call == call) copy_entry(header, pointer(header.argument));
      followed_ += sizeof header + 2 * header.size + header.changes;
    }
  }
  [[nodiscard]] bool follows() const { return follows_; }

  /// The frames that each site's caller and its callers have. The judge fills it in from traces.
  std::map<Site, std::vector<emu::FrameMark>> frames;
  std::set<Site> unknown_sites;  ///< Those that were met, and are not in `frames`.
  [[nodiscard]] bool met_unknown_site() const { return !unknown_sites.empty(); }

 private:
  /// Where what starts at a pointer is likely to end, and where it must.
  struct Bounds {
    std::uint32_t likely = 0, most = 0;
  };

  [[nodiscard]] bool is_garbage(Address byte) const {
    return *world_.memory.at(byte) == static_cast<std::uint8_t>(garbage_ >> 8 * (byte.value % 4));
  }
  Bounds bounds_of(Address address, Site site);
  [[nodiscard]] std::uint32_t text_size(Address address, std::uint32_t most,
                                        std::uint32_t unit) const;
  void append(Header header, const Marshaller::Argument& argument);
  void copy_entry(Header header, NativeWord pointer);
  void log_stores(Address address);
  const std::vector<std::uint32_t>& reached_from(std::uint32_t object);

  World& world_;
  std::vector<std::uint8_t>* log_ = nullptr;
  std::vector<std::uint8_t> plan_, stores_, unfiltered_;
  std::size_t followed_ = 0;
  std::uint32_t garbage_ = 0;
  bool follows_ = false;
  std::map<std::uint32_t, std::vector<std::uint32_t>> reached_;
};

}  // namespace doppel
