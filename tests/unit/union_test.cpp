#include "core/array/union_type.h"
#include "core/array/value.h"
#include "core/kernels/indexed.h"
#include "core/kernels/unions.h"
#include "tests/unit/support.h"

#include <algorithm>

namespace dicer::test {

TEST_CASE("a union's members take Julia's order, and its stride their largest alignment") {
    const auto check = [](const char* typed, const char* name, int64_t stride) {
        const ElementType type = parse_type(typed).type;
        CHECK(type_name(type) == name);
        CHECK(payload_bytes(type) == stride);
    };
    check("int32|missing", "missing|int32", 4);
    check("3xint32|int64", "int64|3xint32", 16);
    check("nothing|missing", "missing|nothing", 0);
    check("uint8|int8|int16|bool|complex64", "complex64|bool|int16|int8|uint8", 8);
    check("(int8|missing)|(missing|bytes3)", "missing|int8|bytes3", 3);
    for (const char* text :
         {"int8|int8", "int8|", "bytes2|2xuint8", ">u2|missing", "0xint8|int8"}) {
        CHECK_THROWS_AS(parse_type(text), Error);
    }
}

TEST_CASE("a union's values") {
    const ElementType type = parse_type("missing|int16|2xuint8").type;
    CHECK(hex_text(parse_value("missing", type)) == "000000");
    CHECK(hex_text(parse_value("int16:-2", type)) == "feff01");
    CHECK(value_text(parse_value("2xuint8:1,2", type), type) == "2xuint8:1,2");
    for (const char* text : {"5", "nothing", "int16", "2xuint8:1"}) {
        CHECK_THROWS_AS(parse_value(text, type), Error);
    }
}

TEST_CASE("records split into their fields") {
    on_each_vector_target([] {
        Random random(1);
        for (int64_t payload = 1; payload <= 12; ++payload) {
            for (const Field field : {Field{0, payload}, Field{payload, 1}, Field{0, 1, 1}}) {
                const int64_t count = random.between(1, 200);
                Data records = random.bytes(count * (payload + 1));
                Data expected;
                for (auto record = records.begin(); record != records.end();
                     record += payload + 1) {
                    record[payload] &= std::byte{3};
                    const bool is_shown =
                        field.only_selector < 0 || record[payload] == std::byte{1};
                    for (int64_t i = 0; i < field.bytes; ++i) {
                        expected.push_back(is_shown ? record[field.offset + i] : std::byte{0});
                    }
                }
                Data out(expected.size());
                unpack_union(field, records, payload + 1, out);
                CHECK((out == expected));
            }
        }
    });
}

TEST_CASE("gather and scatter equal index arithmetic, for either order on either side") {
    Random random(2);
    for (int round = 0; round < 200; ++round) {
        const auto rank = static_cast<size_t>(random.between(1, 4));
        const auto axis = static_cast<size_t>(random.between(0, static_cast<int64_t>(rank) - 1));
        const auto bytes = random.pick<int64_t>({1, 2, 4, 5, 8});
        const Shape field = random.shape(rank, 2000);
        const AxisOrder shuffled = random.order(static_cast<size_t>(field[axis]));
        const Shape indices(shuffled.begin(), shuffled.begin() + random.between(0, field[axis]));
        Shape buffer = field;
        buffer[axis] = std::ssize(indices);
        const AxisOrder field_order = random.order(rank);
        const AxisOrder buffer_order = random.order(rank);

        const Data values = random.bytes(element_count(field) * bytes);
        Data gathered(element_count(buffer) * bytes);
        Data scattered(values.size());
        Data expected_buffer = gathered;
        Data expected_field = scattered;
        for_each_point(buffer, [&](Shape point) {
            const int64_t in_buffer = position(point, buffer, buffer_order) * bytes;
            point[axis] = indices[point[axis]];
            const int64_t in_field = position(point, field, field_order) * bytes;
            std::copy_n(&values[in_field], bytes, &expected_buffer[in_buffer]);
            std::copy_n(&values[in_field], bytes, &expected_field[in_field]);
        });
        const Shape field_strides = packed_strides(field, bytes, field_order);
        const View view{gathered.data(), packed_strides(buffer, bytes, buffer_order)};
        move_indexed(buffer, axis, bytes, {values.data(), field_strides}, {indices.data()}, view,
                     {});
        move_indexed(buffer, axis, bytes, view.read_only(), {}, {scattered.data(), field_strides},
                     {indices.data()});
        CHECK((gathered == expected_buffer));
        CHECK((scattered == expected_field));
    }
}

} // namespace dicer::test
