#include "cli/version.h"

#include "cli/reports.h"
#include "core/array/text.h"
#include "core/kernels/shuffle.h"

#include <blosc.h>
#include <curl/curl.h>
#include <hdf5.h>
#include <libdeflate.h>
#include <lz4.h>
#include <tiffio.h>
#include <zstd.h>

namespace dicer {

std::string version_text() {
    const std::string tiff = split(split(TIFFGetVersion(), '\n')[0], ' ').back();
    const std::string text = table_text(
        {{"writes", "none, zstd, gzip, blosc-zstd, blosc-lz4"},
         {"reads", "those, and blosc, zlib, lz4, lzf, bzip2, bitshuffle, and libtiff's codecs"},
         {"cpu", vector_target()},
         {"gpu", DICER_HAS_CUDA != 0 ? "CUDA" : "none built in"},
         {"stores", "folders, zip, S3, https"},
         {"libraries",
          fmt::format("zstd {}, c-blosc {}, lz4 {}, libdeflate {}", ZSTD_versionString(),
                      blosc_get_version_string(), LZ4_versionString(), LIBDEFLATE_VERSION_STRING)},
         {"", fmt::format("HDF5 {}.{}.{}, libtiff {}, libcurl {}", H5_VERS_MAJOR, H5_VERS_MINOR,
                          H5_VERS_RELEASE, tiff, curl_version_info(CURLVERSION_NOW)->version)}});
    return "dicer " DICER_VERSION "\n" + std::string(trimmed(text));
}

} // namespace dicer
