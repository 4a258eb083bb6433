#include "core/verify/strided_copy.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

namespace dicer {
namespace {

constexpr int64_t widest_word = 16;
constexpr int64_t long_run_bytes = 48; // from here on, a call of memcpy for each run is quickest
constexpr int64_t patch_side = 64;

// An axis, with its steps in bytes.
struct Stride {
    int64_t length = 1;
    int64_t from = 0;
    int64_t to = 0;
};
using Strides = std::vector<Stride>; // the fastest first

struct Spot {
    int64_t from = 0;
    int64_t to = 0;
};

template <class Visit> void for_each_spot(const Strides& axes, const Visit& visit) {
    Shape index(axes.size(), 0);
    Spot spot;
    while (true) {
        visit(spot);
        size_t d = 0;
        for (; d < axes.size() && ++index[d] == axes[d].length; ++d) {
            index[d] = 0;
            spot.from -= (axes[d].length - 1) * axes[d].from;
            spot.to -= (axes[d].length - 1) * axes[d].to;
        }
        if (d == axes.size()) {
            return;
        }
        spot.from += axes[d].from;
        spot.to += axes[d].to;
    }
}

std::vector<Spot> spots_of(const Strides& axes) {
    std::vector<Spot> spots;
    spots.reserve(patch_side);
    for_each_spot(axes, [&](Spot spot) { spots.push_back(spot); });
    return spots;
}

// The first axis is that of an element's bytes. Axes that continue one another become one.
Strides joined_axes(const Shape& from, const Shape& to, const Shape& shape, int64_t element_bytes) {
    Strides axes{{element_bytes, 1, 1}};
    for (size_t d = shape.size(); d-- > 0;) {
        Stride& last = axes.back();
        if (from[d] == last.length * last.from && to[d] == last.length * last.to) {
            last.length *= shape[d];
        } else if (shape[d] > 1) {
            axes.push_back({shape[d], from[d], to[d]});
        }
    }
    return axes;
}

// A patch is a few rows of a few columns, each of which may span several axes.
struct Patches {
    Strides columns; // near each other in the target
    Strides rows;    // near each other in the source
    Strides others;
};

// Where the source's fast axes are not the target's, the patch is read column by column and
// written row by row. Each line of the cache is then finished before the next one can evict it.
template <size_t bytes>
void copy_patches(const std::byte* from, std::byte* to, const Patches& patches) {
    const std::vector<Spot> columns = spots_of(patches.columns);
    const std::vector<Spot> rows = spots_of(patches.rows);
    if (rows.size() < 2 || columns.size() < 2 || columns[1].from <= rows[1].from) {
        for_each_spot(patches.others, [&](Spot patch) {
            for (const Spot row : rows) {
                const std::byte* source = from + patch.from + row.from;
                std::byte* target = to + patch.to + row.to;
                for (const Spot column : columns) {
                    std::memcpy(target + column.to, source + column.from, bytes);
                }
            }
        });
        return;
    }
    constexpr size_t pitch = (patch_side + 1) * bytes;
    std::array<std::byte, patch_side * pitch> held;
    const bool reads_runs = std::ranges::adjacent_find(rows, [](Spot row, Spot next) {
                                return next.from != row.from + int64_t{bytes};
                            }) == rows.end();
    for_each_spot(patches.others, [&](Spot patch) {
        std::byte* line = held.data();
        for (const Spot column : columns) {
            const std::byte* source = from + patch.from + column.from;
            if (reads_runs) {
                std::memcpy(line, source, rows.size() * bytes);
            } else {
                for (size_t r = 0; r < rows.size(); ++r) {
                    std::memcpy(line + r * bytes, source + rows[r].from, bytes);
                }
            }
            line += pitch;
        }
        const std::byte* first = held.data();
        for (const Spot row : rows) {
            std::byte* target = to + patch.to + row.to;
            const std::byte* source = first;
            for (const Spot column : columns) {
                std::memcpy(target + column.to, source, bytes);
                source += pitch;
            }
            first += bytes;
        }
    });
}

// What is left to copy.
struct Remnant {
    Spot start;
    Strides axes;
};

// Takes the axes with the least `step` out of `work`, up to a patch's side. If the last one has to
// be cut, what does not make a whole piece goes to `left`, along with the axes of `taken`.
Strides take_side(Remnant& work, int64_t Stride::*step, const Strides& taken,
                  std::vector<Remnant>& left) {
    Strides side;
    std::ranges::sort(work.axes, {}, step);
    for (int64_t room = patch_side; room > 1 && !work.axes.empty();) {
        const Stride axis = work.axes.front();
        const int64_t piece = std::min(axis.length, room);
        const int64_t pieces = axis.length / piece;
        if (const int64_t done = pieces * piece; done < axis.length) {
            Remnant rest{{work.start.from + done * axis.from, work.start.to + done * axis.to},
                         work.axes};
            rest.axes.front().length -= done;
            rest.axes.insert(rest.axes.end(), side.begin(), side.end());
            rest.axes.insert(rest.axes.end(), taken.begin(), taken.end());
            left.push_back(std::move(rest));
        }
        side.push_back({piece, axis.from, axis.to});
        work.axes.front() = {pieces, piece * axis.from, piece * axis.to};
        if (pieces == 1) {
            work.axes.erase(work.axes.begin());
        }
        room /= piece;
    }
    return side;
}

auto patch_copier(int64_t word) {
    switch (word) {
    case 1:
        return copy_patches<1>;
    case 2:
        return copy_patches<2>;
    case 4:
        return copy_patches<4>;
    case 8:
        return copy_patches<8>;
    default:
        return copy_patches<widest_word>;
    }
}

} // namespace

void copy_elements(const std::byte* from, const Shape& from_strides, std::byte* to,
                   const Shape& to_strides, const Shape& shape, int64_t element_bytes) {
    if (element_count(shape) == 0 || element_bytes == 0) {
        return;
    }
    Strides axes = joined_axes(from_strides, to_strides, shape, element_bytes);
    const int64_t run = axes.front().length;
    if (run >= long_run_bytes || axes.size() == 1) {
        axes.erase(axes.begin());
        for_each_spot(axes, [&](Spot spot) {
            std::memcpy(to + spot.to, from + spot.from, static_cast<size_t>(run));
        });
        return;
    }
    const int64_t word = std::gcd(run, widest_word);
    axes.front() = {run / word, word, word};
    std::vector<Remnant> left{{.axes = std::move(axes)}};
    while (!left.empty()) {
        Remnant work = std::move(left.back());
        left.pop_back();
        Patches patches;
        patches.columns = take_side(work, &Stride::to, {}, left);
        patches.rows = take_side(work, &Stride::from, patches.columns, left);
        patches.others = std::move(work.axes);
        patch_copier(word)(from + work.start.from, to + work.start.to, patches);
    }
}

} // namespace dicer
