#include "ports/ddsystem/archive/archive.hpp"

#include <iconv.h>

#include <string_view>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "ports/ddsystem/decompress.hpp"

namespace ddsystem {
namespace {

using doppel::fail;
using Bytes = std::span<const std::uint8_t>;

constexpr std::size_t header_size = 32;
constexpr std::size_t trailer_size = 4;
constexpr std::size_t ddp2_record_size = 16;
constexpr std::size_t bucket_size = 8;
constexpr std::size_t name_offset = 17;

std::uint32_t dword(Bytes bytes, std::size_t at) {
  std::uint32_t value = 0;
  for (std::size_t index = 4; index-- > 0;) value = value << 8 | bytes[at + index];
  return value;
}

bool holds(Bytes bytes, std::uint64_t offset, std::uint64_t size) {
  return offset + size <= bytes.size();
}

/// Turns text of one encoding into UTF-8.
class Decoder {
 public:
  explicit Decoder(const std::string& encoding)
      : encoding_(encoding), handle_(iconv_open("UTF-8", encoding.c_str())) {
    if (handle_ == reinterpret_cast<iconv_t>(-1)) {
      fail("the encoding {:?} is unknown; `iconv -l` lists the known ones", encoding);
    }
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { iconv_close(handle_); }

  std::string name_of(std::size_t entry, Bytes bytes) {
    std::string input(doppel::as_text(bytes));
    std::string output(4 * input.size(), '\0');
    char* in = input.data();
    char* out = output.data();
    std::size_t in_left = input.size();
    std::size_t out_left = output.size();
    if (iconv(handle_, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1)) {
      fail("the name of entry {} is not {} text: the archive is damaged, or needs --encoding",
           entry, encoding_);
    }
    output.resize(output.size() - out_left);
    return output;
  }

 private:
  std::string encoding_;
  iconv_t handle_;
};

class IndexReader {
 public:
  /// `body` is the archive without its trailer, if it has one.
  IndexReader(Bytes body, const std::string& encoding)
      : body_(body), narrow_(encoding), wide_("UTF-16LE") {}

  std::vector<Entry> read(bool has_names) && {
    const std::uint32_t count = dword(body_, 4);
    const std::size_t stride = has_names ? bucket_size : ddp2_record_size;
    if (!holds(body_, header_size, count * stride)) {
      fail("the archive is cut short or damaged: its index of {} records does not fit in it",
           count);
    }
    for (std::size_t index = 0; index < count; ++index) {
      const Bytes record = body_.subspan(header_size + index * stride, stride);
      if (has_names) {
        // Tools that repack an archive put any number for a bucket's size, so only 0 counts.
        if (dword(record, 0) != 0) add_bucket(index, dword(record, 4));
      } else {
        add_entry(record, "");
      }
    }
    return std::move(entries_);
  }

 private:
  /// A bucket's records end at a zero byte.
  void add_bucket(std::size_t number, std::uint32_t offset) {
    if (!holds(body_, offset, 1)) {
      fail("the archive is cut short or damaged: bucket {} of its index lies outside it", number);
    }
    for (Bytes rest = body_.subspan(offset); !rest.empty() && rest[0] != 0;) {
      const std::size_t length = rest[0];
      if (length <= name_offset || length > rest.size()) {
        fail("the archive is damaged: the record of entry {} has a wrong length", entries_.size());
      }
      // Buckets that share their records would multiply the entries without bound.
      record_bytes_ += length;
      if (record_bytes_ > body_.size()) fail("the archive is damaged: its buckets overlap");
      add_entry(rest.subspan(1), read_name(rest.first(length).subspan(name_offset)));
      rest = rest.subspan(length);
    }
  }

  /// A name fills its record, so the width of its terminator is the width of its characters.
  std::string read_name(Bytes name) {
    const std::size_t size = name.size();
    if (name.back() != 0) {
      fail("the archive is damaged: the name of entry {} has no end", entries_.size());
    }
    const bool is_wide = size % 2 == 0 && name[size - 2] == 0;
    return is_wide ? wide_.name_of(entries_.size(), name.first(size - 2))
                   : narrow_.name_of(entries_.size(), name.first(size - 1));
  }

  void add_entry(Bytes record, std::string name) {
    const std::size_t number = entries_.size();
    const std::uint32_t offset = dword(record, 0);
    const std::uint32_t plain_size = dword(record, 4);
    const std::uint32_t packed_size = dword(record, 8);
    const std::uint32_t size = packed_size != 0 ? packed_size : plain_size;
    if (!holds(body_, offset, size)) {
      fail("the archive is cut short or damaged: entry {} lies outside it", number);
    }
    if (plain_size > max_entry_size) {
      fail("entry {} claims {} bytes, over the limit of {} MiB", number, plain_size,
           max_entry_size >> 20);
    }
    total_size_ += plain_size;
    if (total_size_ > max_entry_size + max_ratio * body_.size()) {
      fail("the entries claim more than the limit of {} MiB plus {} times the archive's size",
           max_entry_size >> 20, max_ratio);
    }
    entries_.push_back(
        {number, std::move(name), plain_size, packed_size != 0, body_.subspan(offset, size)});
  }

  Bytes body_;
  Decoder narrow_;
  Decoder wide_;
  std::vector<Entry> entries_;
  std::uint64_t record_bytes_ = 0;
  std::uint64_t total_size_ = 0;
};

std::string_view describe(StreamError error) {
  switch (error) {
    case StreamError::truncated: return "ends too early";
    case StreamError::bad_distance: return "copies from before its start";
    case StreamError::overflow: return "is longer than the index says";
  }
  return "";
}

}  // namespace

std::vector<Entry> read_index(Bytes archive, const std::string& encoding) {
  const std::string_view signature = doppel::as_text(archive).substr(0, 4);
  if (signature != "DDP2" && signature != "DDP3") {
    fail("this is not a DDSystem archive: it does not start with DDP2 or DDP3");
  }
  if (archive.size() < header_size) fail("the archive is cut short: it ends inside its header");
  // The games' own archives end with their size. Repacked ones do not.
  const bool has_trailer = archive.size() >= header_size + trailer_size &&
                           dword(archive, archive.size() - trailer_size) == archive.size();
  return IndexReader(archive.first(archive.size() - (has_trailer ? trailer_size : 0)), encoding)
      .read(signature == "DDP3");
}

std::vector<std::uint8_t> unpack(const Entry& entry) {
  if (!entry.is_packed) return {entry.data.begin(), entry.data.end()};
  std::vector<std::uint8_t> plain(entry.plain_size);
  if (const auto result = decompress_clamping(plain, entry.data); !result) {
    fail("the archive is damaged: the stream of entry {} {}", entry.number,
         describe(result.error()));
  }
  return plain;
}

}  // namespace ddsystem
