#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "emu/memory/memory.hpp"
#include "harness/invent/observation.hpp"
#include "harness/invent/world.hpp"

namespace doppel::diff {

/// One build's memory. A byte gets its value when a run first reads it, so nothing has to be laid
/// out before a case or restored after it.
class LazyMemory final : public emu::Supplier {
 public:
  /// What a run has done to an aligned dword.
  struct Cell {
    enum class Role : std::uint8_t { none, stored_argument, pushed_argument };

    Tag tag;
    std::uint8_t valid = 0, written = 0, unreported = 0;  ///< A bit for each byte.
    Role role = Role::none;
    std::uint16_t calls = 0;  ///< How many had been made at its last use.
    std::uint32_t step = 0;   ///< Of the last write.
  };

  LazyMemory(const Pairing& pairing, Build build, const emu::Arena& arena, const emu::Trace& trace);

  /// `argument_at` gives the argument dword that lies so far above `entry_esp`.
  void begin(InventedWorld& world, std::uint8_t garbage, Address entry_esp,
             std::function<std::uint32_t(std::uint32_t)> argument_at);
  void supply(AddressRange range, bool is_write) override;

  /// An input, as this build has it. It counts as read.
  std::pair<std::uint32_t, Tag> take(Place place, std::uint32_t byte = 0, std::uint32_t size = 4);
  /// Its bits in this build, and its anchor if it is a pointer.
  [[nodiscard]] std::pair<std::uint32_t, Address> concrete(Input input, Place place) const;
  /// Of bytes that have been supplied.
  Tag tag_at(AddressRange range);
  void set_tag(AddressRange range, const Tag& tag);
  /// Writes as a callee would.
  void put(Address address, std::uint32_t bits, const Tag& tag, std::uint32_t size = 4);

  /// The same for one of the case's effects, which is an input too.
  void apply(Address address, const Effect& effect);

  Cell& stack_cell(Address address) { return stack_[(address - arena_.stack().begin) / 4]; }
  /// What lies below ESP after a return is garbage again.
  void forget_stack_below(Address esp);
  /// A callee has been given `range` of the stack, so what is unset in it comes from `region`.
  void expose(AddressRange range, RegionId region);
  /// Whether a byte of the stack that has not been written is an input.
  [[nodiscard]] bool is_input(Address address) const;
  /// A call that may write memory has been made. With `only`, it may write just those regions.
  void note_call(RegionId call, std::optional<std::vector<RegionId>> only);

  /// Accesses to the region past `size` are faults from now on.
  void limit(RegionId region, std::uint32_t size);
  [[nodiscard]] std::optional<std::uint32_t> limit_of(RegionId region) const;

  [[nodiscard]] bool is_exhausted() const;

  /// Adds what has been written, outside the stack, since the last time.
  void report_stores(std::vector<Store>& stores);
  void report_loose(std::vector<LooseAccess>& loose);

  emu::Memory memory;
  std::vector<Read> reads;
  std::string fault;  ///< Set by an access that no real run could make.
  Address site;       ///< The instruction that is running.
  bool is_in_library = false;
  /// If set, the nth global with no counterpart that is read is the input with this number.
  const std::vector<std::uint32_t>* loose_order = nullptr;

 private:
  struct WritingCall {
    RegionId call;
    std::optional<std::vector<RegionId>> only;
  };

  [[nodiscard]] std::uint32_t now() const {
    return static_cast<std::uint32_t>(trace_.steps.size());
  }
  [[nodiscard]] bool has_cells(Address address) const;
  Cell* find(Address word);
  void supply_stack(Address word, std::uint8_t bytes, bool is_write);
  void supply_data(Address word, std::uint8_t bytes, bool is_write);
  void fill(Address word, Cell& cell, std::uint32_t first, std::uint32_t size, Spot spot);
  void fill_from_file(Address word, Cell& cell, std::uint32_t first, std::uint32_t size);
  void read_again(Address word, Cell& cell, std::uint8_t bytes);
  [[nodiscard]] RegionId last_call_over(RegionId region, std::size_t since) const;
  Tag add_read(const Read& read);
  [[nodiscard]] bool is_input(const Spot& spot) const;
  [[nodiscard]] const Counterparts::Shrunk* shrinking_of(Place place) const;

  const Pairing& pairing_;
  const Build build_;
  const emu::Image& image_;
  const emu::Arena arena_;
  const emu::Trace& trace_;
  std::vector<bool> lazy_pages_;  ///< Of the image.
  /// The name of each import's region, or the runtime's constant that it is, by slot.
  boost::unordered_flat_map<std::uint32_t, std::pair<std::string, Address>> imports_;
  emu::Mapping stack_cells_;
  Cell* stack_;

  InventedWorld* world_ = nullptr;
  std::uint8_t garbage_ = 0;
  Address entry_esp_;
  AddressRange stack_used_;
  std::function<std::uint32_t(std::uint32_t)> argument_at_;
  boost::unordered_flat_map<std::uint32_t, Cell> cells_;
  std::vector<Address> unreported_;
  std::vector<std::pair<AddressRange, RegionId>> exposed_;
  std::vector<WritingCall> calls_;
  boost::unordered_flat_map<RegionId, std::uint32_t> limits_;
  std::vector<LooseAccess> loose_;
  std::uint32_t loose_reads_ = 0;
};

}  // namespace doppel::diff
