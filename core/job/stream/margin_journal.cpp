#include "core/job/stream/margin_journal.h"

#include "core/layout/tiling.h"

#include <algorithm>

namespace dicer {
namespace {

int64_t journal_offset(const Margin& margin, const RecordedArray& array, const Shape& point) {
    const size_t outermost = array.frame_axis();
    int64_t number = std::ranges::count(margin.axes, outermost) > 0 ? point[outermost] : 0;
    for (const size_t d : margin.axes) {
        if (d != outermost) {
            number = checked_product(number, array.info.shape[d]) + point[d];
        }
    }
    return checked_product(number, margin.bytes);
}

// One point for each plane whose last element is in `chunk`; empty if there is none.
std::optional<Box> planes_ending_in(Box chunk, const Margin& margin, const Shape& shape) {
    for (size_t d = 0; d < shape.size(); ++d) {
        if (std::ranges::count(margin.axes, d) > 0) {
            continue;
        }
        if (chunk.end(d) < shape[d]) {
            return std::nullopt;
        }
        chunk.origin[d] = 0;
        chunk.shape[d] = 1;
    }
    return chunk;
}

} // namespace

MarginJournal::MarginJournal(const RecoveryFolder& folder)
    : folder_(folder), array_(folder.record().array.value()) {
    for (const Margin& margin : listed(array_.margins)) {
        kinds_.push_back({.margin = margin, .read = margin.open()});
    }
}

void MarginJournal::note(const Box& chunk) {
    for (Kind& kind : kinds_) {
        if (const auto planes = planes_ending_in(chunk, kind.margin, array_.info.shape)) {
            const std::scoped_lock lock(mutex_);
            store(kind, *planes);
        }
    }
}

void MarginJournal::store(Kind& kind, const Box& planes) const {
    if (!kind.file) {
        kind.file = File::open_for_writing(folder_.path() / kind.margin.name);
    }
    Value bytes(static_cast<size_t>(kind.margin.bytes));
    for (const Box& plane : Tiling(planes, Shape(planes.shape.size(), 1))) {
        kind.read(plane.origin, bytes);
        kind.file->write_at(journal_offset(kind.margin, array_, plane.origin), bytes);
    }
}

Margins journalled_margins(const RecoveryFolder& folder, int64_t first) {
    const RecordedArray& array = folder.record().array.value();
    std::vector<Margin> all = listed(array.margins);
    for (Margin& margin : all) {
        margin.is_only_copy = true;
        margin.open = [array, margin, first, path = folder.path() / margin.name] {
            return [array, margin, first,
                    file = std::make_shared<const File>(File::open(path))](Shape point, Bytes out) {
                point[array.frame_axis()] += first;
                file->read_at(journal_offset(margin, array, point), out);
            };
        };
    }
    return margins_of(std::move(all));
}

} // namespace dicer
