#pragma once

#include "emu/call/model_runner.hpp"
#include "harness/invent/shadow.hpp"
#include "harness/pairing/signature.hpp"

namespace doppel::diff {

/// How the cases of one function are run.
struct Plan {
  PairId function = 0;
  Signature signature;
  /// Paired callees that really run, because a build may have inlined them. The rest are stubs.
  std::set<PairId> runs;

  std::set<RegionId> returns_real;  ///< Callees that either build takes ST(0) from.
  bool rounds_to_float = false;     ///< The x87 keeps no more bits than SSE does.
  std::size_t budget = 4000;        ///< In steps.

  // What the runs so far have rested on.
  std::set<std::string, std::less<>> modelled;
  Both<std::set<Address>>
      guesses;  ///< Runtime functions that were only recognised by their callers.
};

/// Each function's Signature, worked out once.
class Signatures {
 public:
  explicit Signatures(const Pairing& pairing) : pairing_(pairing) {}

  const Signature& of(PairId function);

 private:
  const Pairing& pairing_;
  std::map<PairId, Signature> known_;
};

/// Runs the functions of one build on invented cases, and answers the calls that they make. Make it
/// after forking.
class InventedSide final : private emu::Escort {
 public:
  InventedSide(const Pairing& pairing, Build build, const emu::Arena& arena,
               Signatures& signatures);

  /// Runs the world's case. All results last until the next run.
  const Observation& run(InventedWorld& world, Plan& plan, std::uint8_t garbage,
                         std::size_t budget);

  /// A function whose code has run.
  struct Entered {
    Address function;
    bool is_library = false;  ///< It is the runtime's, or was called by that.
  };

  const Build build;
  emu::Trace trace;
  LazyMemory memory;
  Shadow shadow;
  Observation observation;
  std::vector<Entered> entered;

 private:
  struct Frame {
    Address function, entry_esp;
    bool is_library = false;
    const emu::Instruction* last = nullptr;  ///< The last of its own that ran,
    Address esp;                             ///< and ESP before that.
  };
  /// What the machine has stopped for.
  struct Callee {
    Address address;
    RegionId region = Places::none;
    std::optional<PairId> pair;
  };
  /// A function of the image that is paired, or is the runtime's.
  struct Entry {
    std::optional<PairId> pair;
    const RuntimeCopy* copy = nullptr;
    bool is_library = false;  ///< It is the runtime's, and can simply be run.
  };
  /// What an import's name says.
  struct Knowledge {
    const emu::RuntimeFunction* model = nullptr;
    const emu::KnownFunction* known = nullptr;
    bool has_own_answer = false;
  };
  /// What a callee may do through a pointer to a local.
  struct Reach {
    std::uint32_t read = 0, written = 0;
    bool is_exact = false;  ///< It reads no further.
    bool is_text = false;
    bool is_unknown = false;
    bool never_writes = false;
  };
  struct LocalExtent {
    std::uint32_t certain = 4, possible = 4;
    Address frame_end;
  };
  struct SiteFacts {
    bool takes_real = false, takes_edx = false, takes_byte = false, drops_eax = false;
  };

  // side.cpp
  bool admits(const emu::Instruction& next) override;
  void start(std::uint8_t garbage);
  void catch_up();
  bool enters(const emu::Instruction& next);
  bool leaves_image(const emu::Instruction& next);
  bool halt_loop();
  bool halt(Observation::Ending ending, std::string problem, std::uint64_t sources);
  void end_with(const emu::Stop& stop);
  void finish();
  [[nodiscard]] std::array<std::uint32_t, 8> registers() const;
  [[nodiscard]] std::uint32_t now() const { return static_cast<std::uint32_t>(trace.steps.size()); }
  [[nodiscard]] Address stack() const { return Address{machine_.get(esp)}; }

  // side_calls.cpp
  std::optional<Address> answer(const Callee& callee);
  Call& log_call(RegionId callee);
  std::uint32_t call_paired(const Callee& callee);
  std::uint32_t call_known(const Callee& callee, const emu::KnownFunction& known);
  std::uint32_t call_unknown(const Callee& callee);
  std::uint32_t popped_at_site();
  std::uint32_t outgoing_dwords();
  [[nodiscard]] bool is_tail_call() const;
  void note_beyond(Call& call, std::uint32_t first);
  void give_result(const Call& call, bool sets_eax, bool is_real);
  void apply_effects(const Call& call, bool writes_anywhere);
  const SiteFacts& site_facts();

  // side_locals.cpp
  Word word_at(const Location& location);
  Word argument(const Location& location, RegionId answer, std::uint32_t index, const Reach& reach);
  void show_local(Word& pointer, RegionId name, const Reach& reach, int depth);
  LocalExtent extent_of(Address local);
  const std::vector<emu::FrameMark>& marks_of(const Frame& frame);

  // side_runtime.cpp
  /// Whether `call_runtime` answers a function, and not its model or a stub.
  static bool has_own_answer(std::string_view name);
  void call_runtime(std::string_view name, const Callee& callee);
  bool call_heap(std::string_view name);
  bool call_output(std::string_view name, const emu::RuntimeCall& call);
  Address call_model(const emu::RuntimeFunction& model, const Callee& callee);
  std::uint32_t allocate(std::uint64_t size, bool may_fail);
  void release(const Word& pointer);
  void count(RegionId tally, std::int32_t offset, std::uint32_t value);
  void blame_arguments(Address bad);

  const Pairing& pairing_;
  Binary& binary_;
  Signatures& signatures_;
  const emu::Arena arena_;
  const emu::RuntimeVersion version_;
  emu::Machine machine_;
  emu::ModelRunner models_;
  boost::unordered_flat_map<std::uint32_t, Entry> known_entries_;
  boost::unordered_flat_map<std::uint64_t, Knowledge> by_name_;  ///< By a region's hash.
  boost::unordered_flat_map<std::uint32_t, SiteFacts> sites_;
  std::map<std::array<std::uint32_t, 3>, std::vector<emu::FrameMark>> marks_;

  InventedWorld* world_ = nullptr;
  Plan* plan_ = nullptr;
  std::size_t budget_ = 0, followed_ = 0;
  bool is_halted_ = false, has_jumped_ = false;
  std::optional<Callee> callee_;
  std::vector<Frame> frames_;
  boost::unordered_flat_map<RegionId, std::uint32_t> call_counts_;
};

}  // namespace doppel::diff
