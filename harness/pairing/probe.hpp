#pragma once

#include "emu/call/caller.hpp"
#include "harness/support/random.hpp"

namespace doppel::diff {

/// Runs a function of an image beside the model of one of the C runtime's, from the state that the
/// image's file has.
class Prober {
 public:
  enum class Finding : std::uint8_t { same, differs, cannot_tell };

  explicit Prober(const emu::Image& image);

  Finding probe(Address function, std::string_view name);

 private:
  /// What a call has left: its result, then its buffers. Nothing if it did not return.
  using Trail = std::optional<std::vector<std::uint8_t>>;

  /// Answers the imports that a heap needs. False if the function did not return.
  bool call(Address function, std::vector<std::uint32_t> words,
            std::span<const double> on_x87 = {});
  Trail trail_of(Address function, const emu::KnownFunction& known, std::uint64_t seed);
  Finding probe_model(Address function, const emu::RuntimeFunction& model);
  Finding probe_rand(Address function);
  Finding probe_srand(Address function);
  Finding probe_malloc(Address function);
  Finding probe_free(Address function);
  void restore();

  const emu::Image& image_;
  emu::Arena arena_;
  emu::Memory memory_;
  emu::Caller caller_;
  std::map<const emu::RuntimeFunction*, Address> models_;
  Address handed_out_;
  std::vector<Address> given_back_;
  Address rand_, malloc_;  ///< Those that have been recognised.
};

}  // namespace doppel::diff
