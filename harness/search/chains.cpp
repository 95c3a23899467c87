#include "harness/search/chains.hpp"

namespace doppel {

std::vector<Chain> long_chains(const Schema& schema) {
  constexpr std::size_t shortest = 8;
  const auto is_link = [](const Scalar& scalar) {
    return scalar.ends_chain && !scalar.targets.empty() && scalar.numbers->contains(0) &&
           scalar.numbers->contains(1);
  };
  std::map<std::pair<std::uint32_t, std::uint32_t>, const Scalar*> open;  // By where they lie.
  for (const Scalar& scalar : schema.scalars) {
    if (is_link(scalar)) open[{scalar.object, scalar.offset_in_object}] = &scalar;
  }
  std::vector<Chain> chains;
  while (!open.empty()) {
    Chain chain;
    for (auto link = open.begin(); link != open.end();) {
      const Scalar* scalar = chain.links.emplace_back(open.extract(link).mapped());
      link = open.find({scalar->targets[0], scalar->offset_in_object});
    }
    if (chain.links.size() >= shortest) chains.push_back(std::move(chain));
  }
  return chains;
}

}  // namespace doppel
