#include "tuner/launch/spec/spec_capture.h"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "tuner/system/files.h"
#include "tuner/system/parallel.h"
#include "tuner/system/private_files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

// Far enough apart that no two regions touch.
constexpr std::uint64_t kRegionSpacing = std::uint64_t{1} << 41;

// Where a region's bytes come from.
struct Filling {
  const BufferSpec* buffer = nullptr;  // null for a symbol that keeps its initial value
  const rewriter::Element* element = nullptr;
};

class Layout {
 public:
  Layout(const LaunchSpec& spec, const rewriter::KernelInfo& kernel, const InitialValues& initial)
      : capture{.kernel = kernel.signature, .shape = {*spec.grid, *spec.block, *spec.shared_bytes}} {
    for (const rewriter::Parameter& parameter : kernel.parameters) {
      std::vector<std::byte>& value = capture.arguments.emplace_back(parameter.bytes);
      for (const auto& field : parameter.scalars) encode(spec.scalars.at(field.name), field.type, &value[field.offset]);
      for (const rewriter::PointerField& field : parameter.pointers) {
        const BufferSpec& buffer = spec.buffers.at(field.name);
        const rewriter::Element& element = kernel.elements[field.contents.element];
        if (!buffer.owns_memory()) continue;
        add({field.name, false, 0, (buffer.offset + *buffer.count) * element.bytes, field.contents},
            {&buffer, &element});
      }
    }
    for (std::size_t index = 0; index < kernel.parameters.size(); ++index) {
      for (const rewriter::PointerField& field : kernel.parameters[index].pointers) {
        point(index, field, spec.buffers.at(field.name), kernel.elements[field.contents.element]);
      }
    }
    for (const rewriter::Symbol& symbol : kernel.symbols) {
      if (!initial.contains(symbol.name)) continue;
      const auto given = spec.symbols.find(symbol.name);
      add({symbol.name, true, 0, initial.at(symbol.name).size(), symbol.contents},
          {given == spec.symbols.end() ? nullptr : &given->second, &kernel.elements[symbol.contents.element]});
    }
  }

  Capture capture;
  std::vector<Filling> fillings;  // for each region

 private:
  void add(Region region, Filling filling) {
    region.address = kRegionSpacing * (capture.regions.size() + 1);
    capture.regions.push_back(std::move(region));
    fillings.push_back(filling);
  }

  void point(std::size_t parameter, const rewriter::PointerField& field, const BufferSpec& buffer,
             const rewriter::Element& element) {
    if (buffer.from<BufferSpec::Null>() != nullptr) return;
    const auto* alias = buffer.from<BufferSpec::Alias>();
    const auto region =
        std::ranges::find(capture.regions, alias != nullptr ? alias->target : field.name, &Region::name);
    const auto index = static_cast<std::size_t>(region - capture.regions.begin());
    std::uint64_t pointer = region->address + buffer.offset * element.bytes;
    if (alias != nullptr) pointer += fillings[index].buffer->offset * fillings[index].element->bytes;
    region->share_with(field.contents);
    std::memcpy(&capture.arguments[parameter][field.offset], &pointer, sizeof pointer);
    capture.relocations.push_back({parameter, field.offset, index});
  }
};

// FNV-1a, so that two buffers with one seed differ.
std::uint64_t hash_of(const std::string& name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char c : name) hash = (hash ^ c) * 0x100000001b3;
  return hash;
}

Number draw(const BufferSpec::Random& random, std::uint64_t bits) {
  if (const auto* low = std::get_if<double>(&random.low)) {
    return *low + (std::get<double>(random.high) - *low) * static_cast<double>(bits >> 11) * 0x1p-53;
  }
  const auto low = static_cast<std::uint64_t>(std::get<std::int64_t>(random.low));
  const std::uint64_t choices = static_cast<std::uint64_t>(std::get<std::int64_t>(random.high)) - low + 1;
  return static_cast<std::int64_t>(low + (choices == 0 ? bits : bits % choices));
}

// The numbers from position `first` on. `piece` is all zeros, and has room for a last number that is cut short.
void make_numbers(const BufferSpec& buffer, rewriter::Scalar type, std::uint64_t name_hash, std::size_t first,
                  std::size_t bytes, std::vector<std::byte>& piece) {
  const auto* random = buffer.from<BufferSpec::Random>();
  const auto* fill = buffer.from<BufferSpec::Fill>();
  const auto* values = buffer.from<BufferSpec::Values>();
  const std::uint64_t seed = random != nullptr ? random_bits(name_hash, random->seed) : 0;
  for (std::size_t at = 0, position = first; at < bytes; at += type.bytes, ++position) {
    if (random != nullptr) encode(draw(*random, random_bits(seed, position)), type, &piece[at]);
    if (fill != nullptr) encode(fill->value, type, &piece[at]);
    if (values != nullptr && position < values->size()) encode((*values)[position], type, &piece[at]);
  }
}

constexpr std::size_t kPieceBytes = 1 << 20;

// What lies before it reads as zeros.
std::size_t first_byte(const Filling& filling) { return filling.buffer->offset * filling.element->bytes; }

// `done` bytes after the first, in a file that exists.
void write_piece(const Region& region, const Filling& filling, std::size_t done, const fs::path& path) {
  const BufferSpec& buffer = *filling.buffer;
  const rewriter::Scalar type = buffer.number_type(*filling.element);
  const std::size_t start = first_byte(filling) + done;
  const auto bytes = static_cast<std::streamsize>(std::min(kPieceBytes, region.bytes - start));
  std::vector<std::byte> piece(bytes + type.bytes);
  if (const auto* data = buffer.from<DataFile>()) {
    std::ifstream source(data->path, std::ios::binary);
    source.seekg(static_cast<std::streamoff>(data->start + done));
    if (!source.read(reinterpret_cast<char*>(piece.data()), bytes)) throw_errno("cannot read " + data->path.string());
  } else {
    make_numbers(buffer, type, hash_of(region.name), done / type.bytes, bytes, piece);
  }

  std::ofstream file(path, std::ios::binary | std::ios::in);
  file.seekp(static_cast<std::streamoff>(start)).write(reinterpret_cast<const char*>(piece.data()), bytes);
  file.close();
  if (!file) throw_errno("cannot write " + path.string());
}

}  // namespace

Capture describe_spec(const LaunchSpec& spec, const rewriter::KernelInfo& kernel, const InitialValues& initial) {
  return Layout(spec, kernel, initial).capture;
}

void capture_spec(const LaunchSpec& spec, const rewriter::KernelInfo& kernel, const InitialValues& initial,
                  const fs::path& folder) {
  const Layout layout(spec, kernel, initial);
  make_private_folder(folder);
  std::vector<std::pair<std::size_t, std::size_t>> pieces;  // the region, and how much of it comes before
  for (std::size_t index = 0; index < layout.fillings.size(); ++index) {
    const Region& region = layout.capture.regions[index];
    const Filling& filling = layout.fillings[index];
    write_private_file(region_file(folder, index), filling.buffer == nullptr ? initial.at(region.name) : "");
    for (std::size_t done = 0; filling.buffer != nullptr && first_byte(filling) + done < region.bytes;
         done += kPieceBytes)
      pieces.emplace_back(index, done);
  }
  in_parallel(pieces.size(), usable_cores(), [&](std::size_t piece) {
    const auto [index, done] = pieces[piece];
    write_piece(layout.capture.regions[index], layout.fillings[index], done, region_file(folder, index));
  });
  save_capture(layout.capture, folder);
}

}  // namespace autotune::tuner
