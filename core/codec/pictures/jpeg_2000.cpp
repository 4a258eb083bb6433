// JPEG 2000, through OpenJPEG.
#include "core/codec/pictures/pictures.h"

#include "core/array/error.h"
#include "core/array/text.h"
#include "core/codec/pictures/samples.h"

#include <openjpeg.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dicer {
namespace {

constexpr std::string_view codestream_mark = "\xFF\x4F\xFF\x51";

struct Jpeg2000Input {
    ConstBytes bytes;
    size_t position = 0;
};

OPJ_SIZE_T read_jpeg_2000(void* out, OPJ_SIZE_T size, void* user) {
    auto& input = *static_cast<Jpeg2000Input*>(user);
    size = std::min(size, input.bytes.size() - input.position);
    if (size == 0) {
        return static_cast<OPJ_SIZE_T>(-1);
    }
    std::memcpy(out, &input.bytes[input.position], size);
    input.position += size;
    return size;
}

OPJ_BOOL seek_jpeg_2000(OPJ_OFF_T position, void* user) {
    auto& input = *static_cast<Jpeg2000Input*>(user);
    if (position < 0 || position > std::ssize(input.bytes)) {
        return OPJ_FALSE;
    }
    input.position = position;
    return OPJ_TRUE;
}

OPJ_OFF_T skip_jpeg_2000(OPJ_OFF_T distance, void* user) {
    const auto position = static_cast<OPJ_OFF_T>(static_cast<Jpeg2000Input*>(user)->position);
    return seek_jpeg_2000(position + distance, user) == OPJ_TRUE ? distance : -1;
}

void note_jpeg_2000_error(const char* message, void* user) {
    if (auto& first = *static_cast<std::string*>(user); first.empty()) {
        first = trimmed(message);
    }
}

// Many writers bend the rules of JP2's boxes and of counting tile parts, which loses no pixel.
void note_jpeg_2000_warning(const char* message, void* user) {
    for (const char* harmless : {"box", "Box", "BOX", "JP2", "TPsot", "Empty SOT"}) {
        if (std::strstr(message, harmless) != nullptr) {
            return;
        }
    }
    note_jpeg_2000_error(message, user);
}

// Reads the SIZ segment, since the library allocates for every tile and component as it meets it.
void check_codestream(ConstBytes codestream, const PictureShape& expected, Bytes out) {
    const auto word = [&](size_t offset) { return big_endian_at(codestream, offset, 4); };
    const PictureShape found{.width = word(8) - word(16),
                             .height = word(12) - word(20),
                             .samples = big_endian_at(codestream, 40, 2),
                             .sample_bytes = big_endian_at(codestream, 42, 1) % 128 / 8 + 1};
    check_picture("JPEG 2000", found, expected, out);

    constexpr int64_t few_tiles = 1024;
    constexpr int64_t least_tile_pixels = 4096;
    const int64_t tiles = checked_product(ceil_div(found.width, std::max<int64_t>(word(24), 1)),
                                          ceil_div(found.height, std::max<int64_t>(word(28), 1)));
    if (tiles > few_tiles + found.width * found.height / least_tile_pixels) {
        fail("a JPEG 2000 stream has {} tiny tiles, which is more than dicer reads", tiles);
    }
}

bool has_colour_transform(opj_codec_t* codec) {
    opj_codestream_info_v2_t* info = opj_get_cstr_info(codec);
    if (info == nullptr) {
        throw std::bad_alloc();
    }
    const bool result = info->m_default_tile_info.mct != 0;
    opj_destroy_cstr_info(&info);
    return result;
}

// Row `y` of a component at the picture's full width. A subsampled one is spread into `spread`.
const int32_t* full_row(const opj_image_comp_t& component, int64_t y, int64_t width,
                        std::vector<int32_t>& spread) {
    const int32_t* row =
        component.data + std::min<int64_t>(y / component.dy, component.h - 1) * component.w;
    if (component.w == width) {
        return row;
    }
    spread.resize(width);
    for (int64_t x = 0; x < width; ++x) {
        spread[x] = row[std::min<int64_t>(x / component.dx, component.w - 1)];
    }
    return spread.data();
}

void interleave(std::span<const opj_image_comp_t> components, bool is_ycbcr,
                const PictureShape& shape, Bytes out) {
    std::vector<std::vector<int32_t>> spread(components.size());
    std::vector<const int32_t*> rows(components.size());
    const auto bits = static_cast<int>(components[0].prec);
    int64_t index = 0;
    for (int64_t y = 0; y < shape.height; ++y) {
        for (size_t i = 0; i < rows.size(); ++i) {
            rows[i] = full_row(components[i], y, shape.width, spread[i]);
        }
        for (int64_t x = 0; x < shape.width; ++x) {
            if (is_ycbcr) {
                for (const int32_t value :
                     rgb_from_ycbcr({rows[0][x], rows[1][x], rows[2][x]}, bits)) {
                    put_sample(out, index++, shape.sample_bytes, value);
                }
                continue;
            }
            for (const int32_t* row : rows) {
                put_sample(out, index++, shape.sample_bytes, row[x]);
            }
        }
    }
}

} // namespace

void decode_jpeg_2000(ConstBytes stream, const PictureShape& expected, Bytes out,
                      StoredColours colours) {
    const size_t start =
        std::string_view(reinterpret_cast<const char*>(stream.data()), stream.size())
            .find(codestream_mark);
    if (start == std::string_view::npos) {
        damaged("a JPEG 2000 stream has no codestream");
    }
    check_codestream(stream.subspan(start), expected, out);

    Jpeg2000Input input{.bytes = stream};
    std::string complaint;
    const std::unique_ptr<opj_stream_t, void (*)(opj_stream_t*)> source(
        opj_stream_create(16 * KiB, OPJ_STREAM_READ), opj_stream_destroy);
    const std::unique_ptr<opj_codec_t, void (*)(opj_codec_t*)> codec(
        opj_create_decompress(start == 0 ? OPJ_CODEC_J2K : OPJ_CODEC_JP2), opj_destroy_codec);
    if (!source || !codec) {
        throw std::bad_alloc();
    }
    const auto require = [&](OPJ_BOOL succeeded) {
        if (succeeded == OPJ_FALSE || !complaint.empty()) {
            damaged("a JPEG 2000 stream does not decode: {}",
                    complaint.empty() ? "it is incomplete" : complaint);
        }
    };
    opj_stream_set_user_data(source.get(), &input, nullptr);
    opj_stream_set_user_data_length(source.get(), stream.size());
    opj_stream_set_read_function(source.get(), read_jpeg_2000);
    opj_stream_set_seek_function(source.get(), seek_jpeg_2000);
    opj_stream_set_skip_function(source.get(), skip_jpeg_2000);
    opj_set_error_handler(codec.get(), note_jpeg_2000_error, &complaint);
    opj_set_warning_handler(codec.get(), note_jpeg_2000_warning, &complaint);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    require(opj_setup_decoder(codec.get(), &parameters));

    opj_image_t* header = nullptr;
    const OPJ_BOOL has_header = opj_read_header(source.get(), codec.get(), &header);
    const std::unique_ptr<opj_image_t, void (*)(opj_image_t*)> image(header, opj_image_destroy);
    require(has_header);
    const bool is_transformed = has_colour_transform(codec.get());
    require(opj_decode(codec.get(), source.get(), image.get()));
    require(opj_end_decompress(codec.get(), source.get()));

    const std::span<const opj_image_comp_t> components(image->comps, image->numcomps);
    for (const opj_image_comp_t& component : components) {
        require(component.data != nullptr && component.w > 0 && component.h > 0 ? OPJ_TRUE
                                                                                : OPJ_FALSE);
        check_picture("JPEG 2000",
                      {.width = image->x1 - image->x0,
                       .height = image->y1 - image->y0,
                       .samples = image->numcomps,
                       .sample_bytes = ceil_div(component.prec, 8)},
                      expected, out);
    }
    bool is_ycbcr = false;
    if (components.size() == 3 && !is_transformed && colours != StoredColours::unchanged) {
        is_ycbcr = colours == StoredColours::ycbcr || image->color_space == OPJ_CLRSPC_SYCC ||
                   components[1].dx > components[0].dx;
    }
    if (is_ycbcr && components[0].sgnd + components[1].sgnd + components[2].sgnd != 0) {
        fail("dicer cannot read JPEG 2000 with signed YCbCr samples");
    }
    interleave(components, is_ycbcr, expected, out);
}

} // namespace dicer
