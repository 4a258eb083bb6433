// The JSON forms that the Zarr reader and writer have in common.
#pragma once

#include "formats/json.h"
#include "formats/zarr/zarr_array.h"

namespace dicer {

// Null if there is no such key.
Json read_json(const Store& store, const std::string& key);

// Null unless the attributes hold dicer's own record. Fails if a later release wrote it.
const Json& dicer_record(const Json& attributes);

ZarrArray parse_zarr_array(const std::shared_ptr<const Store>& store, const std::string& path,
                           const Json& node);

ElementType parse_data_type(const Json& type);
Json data_type_json(const ElementType& type);

Value parse_fill(const Json& fill, const ElementType& type);
Json fill_json(ConstBytes fill, const ElementType& type);

// Null for an axis of the user's own.
Json ome_axis_type(const Axis& axis);

AxisOrder parse_axis_order(const Json& order, size_t rank);

} // namespace dicer
