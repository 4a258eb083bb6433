#include "core/codec/pictures/jpeg_scans.h"

#include "core/array/error.h"

#include <algorithm>
#include <array>
#include <optional>

namespace dicer {
namespace {

using DctBlock = std::array<int64_t, 64>;

template <class Table> const Table& defined(const std::optional<Table>& table) {
    if (!table) {
        damaged("a JPEG stream uses a table that it does not define");
    }
    return *table;
}

int32_t take_difference(JpegBits& bits, const HuffmanTable& table) {
    const int size = bits.symbol(table);
    if (size > 16) {
        damaged("a JPEG stream has a difference of {} bits", size);
    }
    return size == 16 ? 32768 : bits.number(size);
}

// T.81, table H.1.
int32_t predicted(int predictor, int32_t left, int32_t above, int32_t corner) {
    switch (predictor) {
    case 1:
        return left;
    case 2:
        return above;
    case 3:
        return corner;
    case 4:
        return left + above - corner;
    case 5:
        return left + ((above - corner) >> 1);
    case 6:
        return above + ((left - corner) >> 1);
    default:
        return (left + above) >> 1;
    }
}

// Where each coefficient of the stream lies in its block: along the antidiagonals, to and fro.
constexpr std::array<size_t, 64> zigzag_places = [] {
    std::array<size_t, 64> places{};
    size_t next = 0;
    for (int sum = 0; sum < 15; ++sum) {
        for (int i = std::max(0, sum - 7); i <= std::min(sum, 7); ++i) {
            const int row = sum % 2 == 1 ? i : sum - i;
            places[next++] = row * 8 + sum - row;
        }
    }
    return places;
}();

// Loeffler, Ligtenberg and Moschytz's inverse DCT of eight values `stride` apart. Its factors have
// 13 fractional bits, and it rounds where libjpeg does, so that other readers get the same pixels.
void inverse_dct(int64_t* values, size_t stride, int dropped_bits) {
    const auto in = [&](size_t i) { return values[i * stride]; };
    const int64_t turned = (in(2) + in(6)) * 4433;
    const int64_t outer = turned + in(2) * 6270;
    const int64_t inner = turned - in(6) * 15137;
    const int64_t sum = (in(0) + in(4)) * 8192;
    const int64_t difference = (in(0) - in(4)) * 8192;
    const std::array even{sum + outer, difference + inner, difference - inner, sum - outer};

    const int64_t all = (in(1) + in(3) + in(5) + in(7)) * 9633;
    const int64_t of_1_7 = (in(1) + in(7)) * -7373;
    const int64_t of_3_5 = (in(3) + in(5)) * -20995;
    const int64_t of_3_7 = (in(3) + in(7)) * -16069 + all;
    const int64_t of_1_5 = (in(1) + in(5)) * -3196 + all;
    const std::array odd{in(1) * 12299 + of_1_7 + of_1_5, in(3) * 25172 + of_3_5 + of_3_7,
                         in(5) * 16819 + of_3_5 + of_1_5, in(7) * 2446 + of_1_7 + of_3_7};

    const int64_t half = int64_t{1} << (dropped_bits - 1);
    for (size_t i = 0; i < 4; ++i) {
        values[i * stride] = (even[i] + odd[i] + half) >> dropped_bits;
        values[(7 - i) * stride] = (even[i] - odd[i] + half) >> dropped_bits;
    }
}

DctBlock take_block(JpegBits& bits, const JpegHeader& header, const JpegScan::Part& part,
                    int16_t& dc) {
    const auto& steps = defined(header.quantisers[header.components[part.component].quantiser]);
    const HuffmanTable& ac_table = defined(header.ac_tables[part.ac_table]);
    dc = static_cast<int16_t>(dc + take_difference(bits, defined(header.dc_tables[part.dc_table])));
    DctBlock block{int64_t{dc} * steps[0]};
    constexpr int sixteen_zeros = 0xF0;
    for (size_t k = 1; k < block.size(); ++k) {
        const int symbol = bits.symbol(ac_table);
        if (symbol % 16 == 0 && symbol != sixteen_zeros) {
            break;
        }
        k += symbol / 16;
        if (k >= block.size()) {
            damaged("a JPEG block has too many coefficients");
        }
        block[zigzag_places[k]] = int64_t{bits.number(symbol % 16)} * steps[k];
    }
    return block;
}

void put_block(DctBlock block, int bits, JpegPlane& plane, int64_t row, int64_t column) {
    for (size_t x = 0; x < 8; ++x) {
        inverse_dct(&block[x], 8, 12);
    }
    const int64_t middle = int64_t{1} << (bits - 1);
    for (size_t y = 0; y < 8; ++y) {
        inverse_dct(&block[y * 8], 1, 17);
        uint16_t* out = &plane.samples[(row * 8 + y) * plane.pitch + column * 8];
        for (size_t x = 0; x < 8; ++x) {
            out[x] = static_cast<uint16_t>(
                std::clamp<int64_t>(block[y * 8 + x] + middle, 0, 2 * middle - 1));
        }
    }
}

} // namespace

ConstBytes decode_lossless_scan(const JpegHeader& header, const JpegScan& scan, ConstBytes data,
                                std::vector<JpegPlane>& planes) {
    const int64_t interval_rows = header.restart_interval / header.width;
    if (scan.predictor < 1 || scan.predictor > 7 || scan.point_transform >= header.bits ||
        header.restart_interval % header.width != 0) {
        damaged("a lossless JPEG scan has an impossible header");
    }
    const int32_t middle = 1 << (header.bits - scan.point_transform - 1);
    JpegBits bits(data);
    for (int64_t y = 0; y < header.height; ++y) {
        const bool restarts = y > 0 && interval_rows > 0 && y % interval_rows == 0;
        if (restarts) {
            bits.restart(y / interval_rows - 1);
        }
        for (int64_t x = 0; x < header.width; ++x) {
            for (const JpegScan::Part& part : scan.parts) {
                JpegPlane& plane = planes[part.component];
                uint16_t* here = &plane.samples[y * plane.pitch + x];
                int32_t guess = 0;
                if (y == 0 || restarts) {
                    guess = x == 0 ? middle : here[-1];
                } else if (x == 0) {
                    guess = here[-plane.pitch];
                } else {
                    guess = predicted(scan.predictor, here[-1], here[-plane.pitch],
                                      here[-plane.pitch - 1]);
                }
                *here = static_cast<uint16_t>(
                    guess + take_difference(bits, defined(header.dc_tables[part.dc_table])));
            }
        }
    }
    for (const JpegScan::Part& part : scan.parts) {
        for (uint16_t& sample : planes[part.component].samples) {
            sample = static_cast<uint16_t>(sample << scan.point_transform);
        }
    }
    return bits.finish();
}

ConstBytes decode_sequential_scan(const JpegHeader& header, const JpegScan& scan, ConstBytes data,
                                  std::vector<JpegPlane>& planes) {
    // A unit has one block if the scan has one component, and otherwise some blocks of each.
    const auto unit_of = [&](const JpegScan::Part& part) {
        return scan.parts.size() == 1 ? JpegComponent{} : header.components[part.component];
    };
    const JpegPlane& first = planes[scan.parts[0].component];
    const int64_t columns = ceil_div(first.width, 8 * unit_of(scan.parts[0]).across);
    const int64_t rows = ceil_div(first.height, 8 * unit_of(scan.parts[0]).down);
    std::vector<int16_t> dc(planes.size());
    JpegBits bits(data);
    for (int64_t unit = 0; unit < rows * columns; ++unit) {
        if (unit > 0 && header.restart_interval > 0 && unit % header.restart_interval == 0) {
            bits.restart(unit / header.restart_interval - 1);
            dc.assign(dc.size(), 0);
        }
        for (const JpegScan::Part& part : scan.parts) {
            const JpegComponent blocks = unit_of(part);
            for (int64_t i = 0; i < blocks.down * blocks.across; ++i) {
                put_block(take_block(bits, header, part, dc[part.component]), header.bits,
                          planes[part.component], unit / columns * blocks.down + i / blocks.across,
                          unit % columns * blocks.across + i % blocks.across);
            }
        }
    }
    return bits.finish();
}

} // namespace dicer
