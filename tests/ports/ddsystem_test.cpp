#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "ports/ddsystem/decompress.hpp"
#include "ports/ddsystem/repair.hpp"
#include "ports/ddsystem/script.hpp"
#include "tests/ports/bytewise_decoder.hpp"
#include "tests/ports/stand_in.hpp"

namespace ddsystem {
namespace {

using Bytes = std::vector<std::uint8_t>;

Bytes from_hex(const std::string& text) {
  Bytes bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoul(text.substr(at, 2), nullptr, 16)));
  }
  return bytes;
}

struct Vector {
  Bytes encoded, plain;
};

std::vector<Vector> read_vectors(const char* group, const char* key) {
  const auto file =
      nlohmann::json::parse(std::ifstream(DOPPEL_SOURCE_DIR "/tests/ports/ddsystem.json"));
  std::vector<Vector> vectors;
  for (const auto& vector : file.at(group)) {
    vectors.push_back({from_hex(vector.at(key)), from_hex(vector.at("plain"))});
  }
  EXPECT_FALSE(vectors.empty());
  return vectors;
}

std::vector<Vector> streams() { return read_vectors("streams", "packed"); }
std::vector<Vector> scripts() { return read_vectors("scripts", "cipher"); }

Bytes random_bytes(std::mt19937& random, std::size_t size) {
  Bytes bytes(size);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}

StreamError error_of(const std::string& packed, std::size_t plain_size) {
  Bytes plain(plain_size);
  return decompress(plain, from_hex(packed)).error_or(StreamError{0xFF});
}

TEST(Decompress, UnpacksTheKnownStreams) {
  for (const auto& [packed, expected] : streams()) {
    Bytes plain(expected.size());
    EXPECT_EQ(decompress(plain, packed), packed.size());
    EXPECT_EQ(plain, expected);
    EXPECT_TRUE(agrees_with_stand_in(
        "ddsystem.decompress",
        fmt::format("plain[] = hex {}\npacked[] = hex {:02x}", std::string(2 * plain.size(), 'c'),
                    fmt::join(packed, ""))));
  }
}

TEST(Decompress, ReportsEveryTruncationOfTheKnownStreams) {
  for (const auto& [packed, expected] : streams()) {
    Bytes plain(expected.size());
    for (std::size_t size = 0; size < packed.size(); ++size) {
      ASSERT_EQ(decompress(plain, std::span(packed).first(size)),
                std::unexpected(StreamError::truncated));
    }
  }
}

TEST(Decompress, ReportsAMatchBeforeTheStart) {
  EXPECT_EQ(error_of("20", 3), StreamError::bad_distance);
  EXPECT_EQ(error_of("004124", 4), StreamError::bad_distance);
}

TEST(Decompress, ReportsATokenPastTheEnd) {
  EXPECT_EQ(error_of("014142", 1), StreamError::overflow);
  EXPECT_EQ(error_of("004120", 3), StreamError::overflow);
  EXPECT_EQ(error_of("1fffffffff41", 100), StreamError::overflow);
}

TEST(Decompress, AgreesWithABytewiseDecoderAndStaysInItsBuffer) {
  constexpr std::size_t margin = 64;
  std::mt19937 random(1);
  std::set<bool> seen;
  for (std::size_t round = 0; round < 2000; ++round) {
    Bytes packed = random_bytes(random, 1 + random() % 1200);
    const StreamSize size = repair_stream(packed, 16384);
    const bool is_damaged = round % 2 == 1;
    if (is_damaged) packed[random() % packed.size()] = static_cast<std::uint8_t>(random());

    Bytes expected(size.plain + 2 * margin, 0xAA);
    Bytes plain = expected;
    const auto inside = [&](Bytes& bytes) { return std::span(bytes).subspan(margin, size.plain); };
    const bool is_valid = decompress_bytewise(inside(expected), packed).has_value();
    ASSERT_TRUE(is_valid || is_damaged) << round;
    ASSERT_EQ(decompress(inside(plain), packed).has_value(), is_valid) << round;
    if (!is_valid) std::copy_n(inside(plain).begin(), size.plain, inside(expected).begin());
    ASSERT_EQ(plain, expected) << round;
    seen.insert(is_valid);
  }
  EXPECT_EQ(seen.size(), 2U);
}

TEST(RepairStream, LeavesValidStreamsAlone) {
  for (const auto& [packed, plain] : streams()) {
    Bytes repaired = packed;
    const StreamSize size = repair_stream(repaired, 4096);
    EXPECT_EQ(repaired, packed);
    EXPECT_EQ(size.packed, packed.size());
    EXPECT_EQ(size.plain, plain.size());
  }
}

TEST(Decrypt, RestoresTheKnownScripts) {
  for (auto [data, plain] : scripts()) {
    EXPECT_TRUE(agrees_with_stand_in("ddsystem.decrypt",
                                     fmt::format("data[] = hex {:02x}", fmt::join(data, ""))));
    EXPECT_TRUE(decrypt(data));
    EXPECT_EQ(data, plain);
  }
}

TEST(Decrypt, LeavesAWrongLengthOrSignatureAlone) {
  Bytes longer = scripts().back().encoded;
  longer.push_back(1);
  Bytes unsigned_script = scripts().back().encoded;
  unsigned_script[7] = 1;
  for (const Bytes& before : {longer, unsigned_script, Bytes{}}) {
    Bytes data = before;
    EXPECT_FALSE(decrypt(data));
    EXPECT_EQ(data, before);
  }
}

}  // namespace
}  // namespace ddsystem
