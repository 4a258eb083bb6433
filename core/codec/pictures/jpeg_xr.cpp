// JPEG XR, through jxrlib.
#include "core/codec/pictures/pictures.h"

#include "core/array/error.h"
#include "core/codec/pictures/jxrlib_guards.h"
#include "core/codec/pictures/samples.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include <JXRGlue.h>
#undef min
#undef max

namespace dicer {
namespace {

template <class T> T little_endian_at(ConstBytes stream, size_t offset) {
    if (offset + sizeof(T) > stream.size()) {
        damaged("a JPEG XR stream ends inside its header");
    }
    T value{};
    std::memcpy(&value, &stream[offset], sizeof value);
    return value;
}

// A copy whose directory has only what decoding needs. jxrlib prints about tags that it does not
// know, and takes a stream that is cut short for whole.
std::vector<std::byte> with_plain_directory(ConstBytes stream) {
    constexpr size_t entry_bytes = 12;
    std::vector<std::byte> copy(stream.begin(), stream.end());
    const size_t directory = little_endian_at<uint32_t>(stream, 4);
    const size_t count = little_endian_at<uint16_t>(stream, directory);
    uint16_t kept = 0;
    size_t picture_end = 0;
    for (size_t i = 0; i < count; ++i) {
        const size_t entry = directory + 2 + i * entry_bytes;
        const auto tag = little_endian_at<uint16_t>(stream, entry);
        const auto value = little_endian_at<uint32_t>(stream, entry + 8);
        if (tag == WMP_tagImageOffset || tag == WMP_tagImageByteCount) {
            picture_end += value;
        }
        // jxrlib's encoder gives the alpha plane's end for its size.
        const bool is_of_alpha = tag == WMP_tagAlphaOffset || tag == WMP_tagAlphaByteCount;
        if (picture_end > stream.size() || (is_of_alpha && value > stream.size())) {
            damaged("a JPEG XR stream ends before its picture does");
        }
        if (tag == WMP_tagPixelFormat || tag == WMP_tagTransformation ||
            (tag >= WMP_tagImageOffset && tag <= WMP_tagAlphaByteCount)) {
            std::memcpy(&copy[directory + 2 + kept++ * entry_bytes], &stream[entry], entry_bytes);
        }
    }
    std::memcpy(&copy[directory], &kept, sizeof kept);
    return copy;
}

void require_of_jxrlib(ERR result) {
    if (Failed(result)) {
        damaged("a JPEG XR stream does not decode (error {} of jxrlib)", result);
    }
}

} // namespace

void decode_jpeg_xr(ConstBytes stream, const PictureShape& expected, Bytes out) {
    std::vector<std::byte> file = with_plain_directory(stream);
    const InJxrlib guard;
    WMPStream* new_source = nullptr;
    require_of_jxrlib(CreateWS_Memory(&new_source, file.data(), file.size()));
    const std::unique_ptr<WMPStream, void (*)(WMPStream*)> source(
        new_source, [](WMPStream* it) { it->Close(&it); });
    PKImageDecode* new_decoder = nullptr;
    require_of_jxrlib(PKImageDecode_Create_WMP(&new_decoder));
    const std::unique_ptr<PKImageDecode, void (*)(PKImageDecode*)> decoder(
        new_decoder, [](PKImageDecode* it) { it->Release(&it); });
    require_of_jxrlib(decoder->Initialize(decoder.get(), source.get()));

    PKPixelInfo format{.pGUIDPixFmt = &decoder->guidPixFormat};
    require_of_jxrlib(PixelFormatLookup(&format, LOOKUP_FORWARD));
    const BITDEPTH_BITS depth = format.bdBitDepth;
    const COLORFORMAT colours = format.cfColorFormat;
    if ((depth != BD_8 && depth != BD_16 && depth != BD_16F && depth != BD_32F) ||
        (colours != Y_ONLY && colours != CF_RGB && colours != NCOMPONENT)) {
        fail("dicer cannot read JPEG XR with packed, fixed-point, CMYK or YUV pixels");
    }
    const CWMImageInfo& coded = decoder->WMP.wmiI;
    if (coded.oOrientation != O_NONE) {
        fail("dicer cannot read JPEG XR that is to be turned or flipped");
    }
    const COLORFORMAT inner = decoder->WMP.wmiSCP.cfColorFormat;
    if (coded.bdBitDepth != depth || coded.cfColorFormat != colours ||
        (inner > YUV_444 && inner != NCOMPONENT)) {
        damaged("a JPEG XR stream has two pixel formats that disagree");
    }
    const PictureShape found{.width = decoder->uWidth,
                             .height = decoder->uHeight,
                             .samples = static_cast<int64_t>(format.cChannel),
                             .sample_bytes = format.uBitsPerSample / 8};
    check_picture("JPEG XR", found, expected, out);

    // Some formats pad each pixel with a sample.
    const int64_t pixel_bytes = found.samples * found.sample_bytes;
    const int64_t padded_bytes = format.cbitUnit / 8;
    const int64_t pixels = found.width * found.height;
    std::vector<std::byte> padded(padded_bytes == pixel_bytes ? 0 : pixels * padded_bytes);
    std::byte* decoded = padded.empty() ? out.data() : padded.data();
    constexpr U8 picture_and_alpha = 2;
    decoder->WMP.wmiSCP.uAlphaMode =
        (format.grBit & PK_pixfmtHasAlpha) != 0 ? picture_and_alpha : 0;
    const PKRect all{.Width = static_cast<I32>(found.width),
                     .Height = static_cast<I32>(found.height)};
    require_of_jxrlib(decoder->Copy(decoder.get(), &all, reinterpret_cast<U8*>(decoded),
                                    static_cast<U32>(found.width * padded_bytes)));

    for (int64_t i = 0; !padded.empty() && i < pixels; ++i) {
        std::memcpy(&out[i * pixel_bytes], &padded[i * padded_bytes], pixel_bytes);
    }
    if ((format.grBit & PK_pixfmtBGR) != 0) { // only formats of 8 bits are
        for (int64_t i = 0; i < pixels; ++i) {
            std::swap(out[i * pixel_bytes], out[i * pixel_bytes + 2]);
        }
    }
    widen_samples(out, found.sample_bytes, expected);
}

} // namespace dicer
