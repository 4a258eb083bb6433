#include "gpu/tiles.h"

#include "core/codec/hash.h"
#include "core/pipeline/run.h"

#include <array>
#include <bit>

namespace dicer::gpu {
namespace {

// 64 KiB each, for elements of 1, 2, 4, 8 and 16 bytes.
constexpr std::array<Extent3, 5> standard_planes{
    {{256, 256, 1}, {256, 128, 1}, {128, 128, 1}, {128, 64, 1}, {64, 64, 1}}};
constexpr std::array<Extent3, 5> standard_volumes{
    {{64, 32, 32}, {32, 32, 32}, {32, 32, 16}, {32, 16, 16}, {16, 16, 16}}};

size_t tiled_rank(const ArrayInfo& info) {
    if (info.rank() < 2) {
        fail("GPU tiles need an array of at least two axes");
    }
    if (info.rank() == 2) {
        return 2;
    }
    const size_t d = info.rank() - 3;
    return axis_role(info.axes[d]) == 't' || axis_role(info.axes[d]) == 'c' || info.shape[d] == 1
               ? 2
               : 3;
}

// Of the last axes; a 2-D array's depth is `flat`.
Extent3 last_extents(const Shape& shape, size_t rank, int64_t flat) {
    return {shape.back(), shape.end()[-2], rank == 3 ? shape.end()[-3] : flat};
}

std::string hash_of(ConstBytes bytes) {
    Xxh3 hash;
    hash.update(bytes);
    return hash.text();
}

class TileSink : public Sink {
public:
    TileSink(SparseArray* array, const Extent3& tile, size_t rank)
        : array_(array), tile_(tile), rank_(rank) {}

    Write place(const ChunkId& id, ConstBytes elements) override {
        occupied_ += elements.empty() ? 0 : 1;
        if (array_ != nullptr && !elements.empty()) {
            const Extent3 corner = last_extents(id.box.origin, rank_, 0);
            array_->map(corner, tile_);
            array_->write(corner, tile_, elements);
            uploaded_.emplace_back(corner, hash_of(elements));
        }
        return nullptr;
    }

    // Only after all are in, so that two tiles on the same memory would show.
    void read_back(int64_t tile_bytes) const {
        std::vector<std::byte> elements(static_cast<size_t>(tile_bytes));
        for (const auto& [corner, hash] : uploaded_) {
            array_->read(corner, tile_, elements);
            if (hash_of(elements) != hash) {
                fail("the tile at x={}, y={}, z={} came back from the GPU changed", corner.width,
                     corner.height, corner.depth);
            }
        }
    }

    int64_t occupied() const { return occupied_; }

private:
    SparseArray* array_;
    Extent3 tile_;
    size_t rank_;
    int64_t occupied_ = 0;
    std::vector<std::pair<Extent3, std::string>> uploaded_;
};

void require_sparse(const Gpu& gpu) {
    if (!gpu.info().has_sparse_arrays) {
        fail("{} has no sparse arrays", gpu.info().name);
    }
}

} // namespace

void query_sparse(Gpu& gpu, int64_t element_bytes, const Extent3& size, int levels,
                  SparseProperties& properties) {
    require_sparse(gpu);
    properties = {};
    gpu.sparse_array(element_bytes, size, levels)->query(properties);
    if (const auto [width, height, depth] = properties.tile;
        width == 0 || height == 0 || depth == 0) {
        fail("the driver reports a tile of {} x {} x {} elements, and no extent may be 0", width,
             height, depth);
    }
}

TileGeometry tile_geometry(Gpu* gpu, const ArrayInfo& info, int levels) {
    const auto bytes = static_cast<uint64_t>(info.type.bytes);
    if (!std::has_single_bit(bytes) || bytes > 16 || is_union(info.type)) {
        fail("GPU tiles need plain elements of 1, 2, 4, 8 or 16 bytes, not {}",
             type_name(info.type));
    }
    const size_t rank = tiled_rank(info);
    TileGeometry geometry{
        (rank == 2 ? standard_planes : standard_volumes).at(std::countr_zero(bytes))};
    if (gpu != nullptr && gpu->info().has_sparse_arrays) {
        query_sparse(*gpu, info.type.bytes, last_extents(info.shape, rank, 0), levels,
                     geometry.from_driver.emplace());
        geometry.tile = geometry.from_driver->tile;
    }
    const Shape extents{geometry.tile.depth, geometry.tile.height, geometry.tile.width};
    geometry.chunk.assign(info.rank() - rank, 1);
    geometry.chunk.insert(geometry.chunk.end(), extents.end() - static_cast<int64_t>(rank),
                          extents.end());
    return geometry;
}

std::vector<Shape> mip_shapes(const ArrayInfo& info, int levels) {
    Shape factors(info.rank() - tiled_rank(info), 1);
    factors.resize(info.rank(), 2);
    std::vector<Shape> shapes{info.shape};
    while (std::ssize(shapes) < levels) {
        shapes.push_back(reduced_shape(shapes.back(), factors, true));
        if (shapes.back() == shapes.end()[-2]) {
            fail("--levels {}: an array of shape {} has at most {}", levels, to_text(info.shape),
                 shapes.size() - 1);
        }
    }
    return shapes;
}

int64_t occupied_tiles(const Source& source, const Value& fill, const TileGeometry& geometry,
                       Gpu* upload_to, const Resources& resources, Progress& progress) {
    const ArrayInfo& info = source.info;
    const size_t rank = tiled_rank(info);
    std::unique_ptr<SparseArray> array;
    Access access = source.access;
    if (upload_to != nullptr) {
        require_sparse(*upload_to);
        if (element_count({info.shape.begin(), info.shape.end() - static_cast<int64_t>(rank)}) !=
            1) {
            fail("--upload takes one plane or volume, not shape {}; --select picks one",
                 to_text(info.shape));
        }
        // Whole tiles, as a mapping must cover.
        const Shape tiles = grid_shape(info.shape, geometry.chunk);
        array = upload_to->sparse_array(info.type.bytes,
                                        last_extents(scaled(tiles, geometry.chunk), rank, 0), 1);
        access.shared_bytes += 256 * element_count(tiles);
    }
    const Target target{.levels = {{.chunk = geometry.chunk, .order = c_order(info.rank())}},
                        .fill = fill,
                        .skips_fill = true};
    TileSink sink(array.get(), geometry.tile, rank);
    run_plan(make_plan(info, access, target, resources), source, sink, resources.spill_folder,
             progress);
    sink.read_back(element_count(geometry.chunk) * info.type.bytes);
    return sink.occupied();
}

} // namespace dicer::gpu
