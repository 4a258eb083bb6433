#include "gpu/cuda/sparse_array.h"

#include "gpu/cuda/checked.h"

#include <cudaTypedefs.h>

namespace dicer::gpu {
namespace {

constexpr int64_t pool_bytes = 32 * MiB;

// Mapping has no runtime call. Asking the runtime for the driver's spares a link to libcuda.
template <class Function> Function driver_call(const char* name, unsigned version) {
    void* function = nullptr;
    cudaDriverEntryPointQueryResult found{};
    cuda_checked(
        cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableLegacyStream, &found),
        "find a driver call");
    if (found != cudaDriverEntryPointSuccess) {
        fail("the GPU's driver has no {}", name);
    }
    return reinterpret_cast<Function>(function);
}

void driver_checked(CUresult result, std::string_view action) {
    if (result != CUDA_SUCCESS) {
        fail("the GPU failed to {}: driver error {}", action, static_cast<int>(result));
    }
}

// Only the element's size matters; those past four bytes are two or four channels.
cudaChannelFormatDesc channels_for(int64_t bytes) {
    const int bits = bytes < 4 ? static_cast<int>(8 * bytes) : 32;
    return {bits, bytes >= 8 ? 32 : 0, bytes == 16 ? 32 : 0, bytes == 16 ? 32 : 0,
            cudaChannelFormatKindUnsigned};
}

cudaExtent to_cuda(const Extent3& extent) {
    return {static_cast<size_t>(extent.width), static_cast<size_t>(extent.height),
            static_cast<size_t>(extent.depth)};
}

class CudaSparseArray : public SparseArray {
public:
    CudaSparseArray(int device, int64_t element_bytes, const Extent3& size, int levels)
        : device_(device), element_bytes_(element_bytes) {
        use_device(device_);
        const cudaChannelFormatDesc channels = channels_for(element_bytes);
        cuda_checked(levels > 1
                         ? cudaMallocMipmappedArray(&mipmapped_, &channels, to_cuda(size),
                                                    static_cast<unsigned>(levels), cudaArraySparse)
                         : cudaMalloc3DArray(&plain_, &channels, to_cuda(size), cudaArraySparse),
                     "make a sparse array of this size");
    }

    CudaSparseArray(const CudaSparseArray&) = delete;
    CudaSparseArray& operator=(const CudaSparseArray&) = delete;

    ~CudaSparseArray() override {
        cudaSetDevice(device_);
        mipmapped_ != nullptr ? cudaFreeMipmappedArray(mipmapped_) : cudaFreeArray(plain_);
        for (const CUmemGenericAllocationHandle pool : pools_) {
            release_(pool);
        }
    }

    void query(SparseProperties& properties) override {
        use_device(device_);
        cudaArraySparseProperties found{};
        cuda_checked(mipmapped_ != nullptr
                         ? cudaMipmappedArrayGetSparseProperties(&found, mipmapped_)
                         : cudaArrayGetSparseProperties(&found, plain_),
                     "describe a sparse array");
        properties = {{found.tileExtent.width, found.tileExtent.height, found.tileExtent.depth},
                      found.miptailFirstLevel,
                      static_cast<int64_t>(found.miptailSize)};
    }

    void map(const Extent3& corner, const Extent3& tile) override {
        use_device(device_);
        const int64_t bytes = tile.width * tile.height * tile.depth * element_bytes_;
        if (pool_used_ + bytes > pool_size_) {
            add_pool();
        }
        CUarrayMapInfo mapping{};
        // The runtime's array handles are the driver's.
        mapping.resourceType =
            mipmapped_ != nullptr ? CU_RESOURCE_TYPE_MIPMAPPED_ARRAY : CU_RESOURCE_TYPE_ARRAY;
        if (mipmapped_ != nullptr) {
            mapping.resource.mipmap = reinterpret_cast<CUmipmappedArray>(mipmapped_);
        } else {
            mapping.resource.array = reinterpret_cast<CUarray>(plain_);
        }
        mapping.subresourceType = CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_SPARSE_LEVEL;
        const auto narrow = [](int64_t value) { return static_cast<unsigned>(value); };
        mapping.subresource.sparseLevel = {0,
                                           0,
                                           narrow(corner.width),
                                           narrow(corner.height),
                                           narrow(corner.depth),
                                           narrow(tile.width),
                                           narrow(tile.height),
                                           narrow(tile.depth)};
        mapping.memOperationType = CU_MEM_OPERATION_TYPE_MAP;
        mapping.memHandleType = CU_MEM_HANDLE_TYPE_GENERIC;
        mapping.memHandle.memHandle = pools_.back();
        mapping.offset =
            static_cast<unsigned long long>(std::exchange(pool_used_, pool_used_ + bytes));
        mapping.deviceBitMask = 1U << device_;
        driver_checked(map_(&mapping, 1, nullptr), "map a tile");
        cuda_checked(cudaStreamSynchronize(nullptr), "map a tile");
    }

    void write(const Extent3& corner, const Extent3& tile, ConstBytes elements) override {
        cudaMemcpy3DParms copy{};
        copy.srcPtr = packed(const_cast<std::byte*>(elements.data()),
                             tile); // one type serves both directions
        copy.dstArray = first_level();
        copy.dstPos = position(corner);
        run(copy, tile, cudaMemcpyHostToDevice);
    }

    void read(const Extent3& corner, const Extent3& tile, Bytes elements) override {
        cudaMemcpy3DParms copy{};
        copy.srcArray = first_level();
        copy.srcPos = position(corner);
        copy.dstPtr = packed(elements.data(), tile);
        run(copy, tile, cudaMemcpyDeviceToHost);
    }

private:
    static cudaPos position(const Extent3& corner) {
        const cudaExtent at = to_cuda(corner);
        return {at.width, at.height, at.depth};
    }

    static void run(cudaMemcpy3DParms& copy, const Extent3& tile, cudaMemcpyKind direction) {
        copy.extent = to_cuda(tile); // in elements, since an array takes part
        copy.kind = direction;
        cuda_checked(cudaMemcpy3D(&copy), "copy a tile");
    }

    cudaPitchedPtr packed(std::byte* elements, const Extent3& tile) const {
        const cudaExtent size = to_cuda(tile);
        return {elements, size.width * static_cast<size_t>(element_bytes_), size.width,
                size.height};
    }

    cudaArray_t first_level() const {
        use_device(device_);
        cudaArray_t level = plain_;
        if (mipmapped_ != nullptr) {
            cuda_checked(cudaGetMipmappedArrayLevel(&level, mipmapped_, 0), "find a level");
        }
        return level;
    }

    void add_pool() {
        map_ = driver_call<PFN_cuMemMapArrayAsync_v11010>("cuMemMapArrayAsync", 11010);
        release_ = driver_call<PFN_cuMemRelease_v10020>("cuMemRelease", 10020);
        CUmemAllocationProp properties{};
        properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = device_;
        properties.allocFlags.usage = CU_MEM_CREATE_USAGE_TILE_POOL;
        size_t granularity = 0;
        driver_checked(driver_call<PFN_cuMemGetAllocationGranularity_v10020>(
                           "cuMemGetAllocationGranularity",
                           10020)(&granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
                       "size a tile pool");
        const int64_t size = round_up(pool_bytes, static_cast<int64_t>(granularity));
        CUmemGenericAllocationHandle pool = 0;
        driver_checked(driver_call<PFN_cuMemCreate_v10020>("cuMemCreate", 10020)(
                           &pool, static_cast<size_t>(size), &properties, 0),
                       "allocate a tile pool");
        pools_.push_back(pool);
        pool_size_ = size;
        pool_used_ = 0;
    }

    int device_;
    int64_t element_bytes_;
    cudaArray_t plain_ = nullptr;
    cudaMipmappedArray_t mipmapped_ = nullptr;
    std::vector<CUmemGenericAllocationHandle> pools_;
    int64_t pool_size_ = 0;
    int64_t pool_used_ = 0;
    PFN_cuMemMapArrayAsync_v11010 map_ = nullptr;
    PFN_cuMemRelease_v10020 release_ = nullptr;
};

} // namespace

std::unique_ptr<SparseArray> cuda_sparse_array(int device, int64_t element_bytes,
                                               const Extent3& size, int levels) {
    return std::make_unique<CudaSparseArray>(device, element_bytes, size, levels);
}

} // namespace dicer::gpu
