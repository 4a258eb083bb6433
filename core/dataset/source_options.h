// The steps from stored arrays to the one that a request describes.
#pragma once

#include "core/array/indexing.h"
#include "core/dataset/context.h"
#include "core/dataset/indices/index_file.h"
#include "core/dataset/source_request.h"

namespace dicer {

struct OpenedSource {
    Dataset dataset;
    Value fill; // for the output's padding
};

// Of --tags and --member.
Dataset open_union(const SourceRequest& request, const Context& context);

// Crops, casts, reorders and masks. `mask` is that of the request, if it has one.
OpenedSource with_options(const Dataset& given, const SourceRequest& request,
                          const std::optional<Dataset>& mask);

Dataset gathered_by(Dataset field, const IndexList& list, const SourceRequest& request,
                    const Resources& resources);
// Without a buffer, the entries get the request's value.
Dataset scattered_by(Dataset field, const std::optional<Dataset>& buffer, const IndexList& list,
                     const SourceRequest& request, const Resources& resources);

} // namespace dicer
