#pragma once

#include "harness/compare/results.hpp"
#include "harness/pairing/pointers.hpp"

namespace doppel::diff {

/// One thing in which two observations differ.
struct Discrepancy {
  enum class Kind : std::uint8_t { ending, calls, argument, memory_at_call, memory, result, state };

  Kind kind{};
  std::string name;  ///< "result", "player+0x8", "play_sound#1, argument 2".
  Both<std::string> values;
  Both<std::optional<Word>> words;  ///< Where each build has the value, if it has.
  Both<std::uint32_t> steps{};      ///< Otherwise, by when it should have.
  std::vector<PairId> callees;      ///< The stubs whose calls differ.
  /// Why it may be no difference at all. It then keeps the function from agreeing, but no more.
  std::string doubt;
  bool is_of_local = false;  ///< It lies behind a pointer to a local.

  /// The same for discrepancies that one mistake is taken to cause.
  [[nodiscard]] std::string fault() const;
};

/// Marks as ignored what differs in `again`, which is the same run with other garbage. False if
/// more than values differ.
bool ignore_garbage(Observation& observation, const Observation& again);

/// Compares the observations of one case, both of which have finished.
class Comparer {
 public:
  Comparer(InventedWorld& world, const Both<InventedSide*>& sides,
           Both<const Observation*> observations, ResultType::Reading result)
      : pointers(world.pairing),
        world_(world),
        sides_(sides),
        seen_(observations),
        result_(result) {}

  /// The first that is not in doubt; or else the first.
  std::optional<Discrepancy> first();
  /// Whether each build makes, a little later, the call that the other makes first.
  bool differ_in_order();

  Pointers pointers;
  RegionId destroyed = Places::none;  ///< What a destructor leaves in its object is not observable.

 private:
  using Stores = boost::unordered_flat_map<Place, Both<std::optional<Word>>>;

  Likeness compare(const Word& left, const Word& right, std::uint32_t mask);
  Likeness compare_addresses(const Word& left, const Word& right);
  bool compare_words(Discrepancy::Kind kind, const Both<Word>& words, std::uint32_t mask,
                     const auto& name, const std::string& doubt = {});
  bool compare_pointees(Discrepancy::Kind kind, const Both<Word>& pointer, const std::string& name,
                        const std::string& doubt);
  bool compare_calls(const Both<const Call*>& calls);
  void take_stores(Both<std::size_t> ends);
  bool compare_stores(const Both<const Call*>& calls);
  bool compare_results();
  void report_missing_call(const Both<const Call*>& calls);
  /// True if there is no need to look further.
  bool report(Discrepancy discrepancy);
  [[nodiscard]] std::string describe(const Word& word, std::uint32_t mask, Build build) const;
  [[nodiscard]] std::string describe(const Call* call, Build build) const;

  InventedWorld& world_;
  const Both<InventedSide*>& sides_;
  Both<const Observation*> seen_;
  ResultType::Reading result_;
  Stores stores_;
  std::vector<Place> unsettled_;  ///< Written, and not yet found equal.
  Both<std::size_t> taken_{};
  std::optional<Discrepancy> found_;
};

}  // namespace doppel::diff
