#pragma once

#include "core/dataset/plate/plate.h"
#include "core/dataset/source_options.h"

namespace dicer {

// The arrays that a request stands for: one, or all of a container's. Each file is parsed once, and
// no elements are read but indices. Of several arrays none is kept open, so that thousands fit.
class SourceArrays {
public:
    // `may_take_all` says whether a refusal should advise --array all, and whether a pattern with
    // wells stands for its plate.
    SourceArrays(SourceRequest request, const Context& context, bool may_take_all);
    // For a container that the caller has opened: that of the request's name.
    SourceArrays(SourceRequest request, Context context, Container container);

    // Their ids are empty unless there are several.
    const std::vector<Entry>& entries() const { return entries_; }
    size_t size() const { return entries_.size(); }
    // Set if they are its fields and their label images, which have ids however few they are.
    const std::shared_ptr<const Plate>& plate() const { return plate_; }
    // With every option applied. The first one notes what the container holds beside them all.
    OpenedSource open(size_t number) const;
    // The same array, so many levels coarser, and its description before the options. Only if there
    // are several, or the request `takes_levels`.
    std::pair<Dataset, Description> open_coarser(size_t number, size_t steps) const;

    // Makes a stream a temporary file.
    void spool();
    // Of the only array, before the options.
    const Description& stored_description() const { return stored_description_; }
    // Of the indices of a gather or a scatter.
    const std::string& indices_digest() const { return indices_digest_; }
    // The memory that parsing took, if that has been given back.
    int64_t parsing_bytes() const { return parsing_bytes_; }

private:
    void take_arrays(Container container, bool may_take_all);
    void take_several(Container container);
    void take_one(const Dataset& stored);
    void open_other_inputs();
    void pair_with_fields();
    OpenedSource shaped(const Dataset& stored, size_t number) const;

    SourceRequest request_;
    Context context_;
    std::vector<Entry> entries_;
    std::shared_ptr<const Plate> plate_;
    std::optional<OpenedSource> only_;
    Description stored_description_;
    int64_t parsing_bytes_ = 0;
    std::string only_id_;
    // What several arrays are made from.
    Container container_;
    Container fields_; // that a scatter's buffers go into
    std::vector<std::string> field_ids_;
    std::optional<Dataset> mask_;
    std::optional<IndexList> indices_;
    std::string indices_digest_;
    Budget::Charge charge_;
};

// For a command that works on one array.
OpenedSource open_source(SourceRequest request, const Context& context);

} // namespace dicer
