#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/flat/flat_header.h"
#include "core/dataset/flat/flat_inventory.h"
#include "core/pipeline/fetching_ahead.h"
#include "core/pipeline/flat_io.h"
#include "core/system/scouts.h"

namespace dicer {

inline Dataset flat_dataset(const FlatHeader& header, const std::shared_ptr<const File>& file) {
    const auto source = [=] {
        const ArrayInfo& info = header.description.info;
        return with_scout(flat_source(info, reading_from(file), header.layout, header.big_endian),
                          flat_scout(*file, header.layout, info.type.bytes));
    };
    const auto plain = [=] {
        return plain_flat(header.description.info, file, header.layout, header.big_endian);
    };
    Dataset dataset{.description = header.description,
                    .source = source,
                    .plain = plain,
                    .storage = flat_storage(file->name(), header.description.info.shape,
                                            header.layout, header.big_endian)};
    dataset.description.inventories.emplace_back(
        [=](Inventory& inventory) { take_flat_inventory(header, *file, inventory); });
    return dataset;
}

} // namespace dicer
