#include "core/array/recipe.h"
#include "core/array/text.h"
#include "core/array/units.h"
#include "tests/unit/support.h"

namespace dicer::test {

TEST_CASE("sizes") {
    CHECK(parse_size("4096") == 4096);
    CHECK(parse_size("256M") == 256 << 20);
    CHECK(parse_size("1.5 gib") == 3 << 29);
    for (const char* text : {"", "M", "-1", "1.5", "12Q", "9999999T"}) {
        CHECK_THROWS_AS(parse_size(text), Error);
    }
}

TEST_CASE("element types by name and by code") {
    CHECK(type_name(parse_type("UInt16").type) == "uint16");
    CHECK(type_name(parse_type("<c8").type) == "complex64");
    CHECK(type_name(parse_type("|V12").type) == "bytes12");
    CHECK(parse_type(">u2").big_endian);
    for (const char* text : {"", "uint", "int12", "float8", "U2", "bytes0", "O"}) {
        CHECK_THROWS_AS(parse_type(text), Error);
    }
}

TEST_CASE("values") {
    const auto again = [](const char* text, const char* type_text) {
        const ElementType type = parse_type(type_text).type;
        return value_text(parse_value(text, type), type);
    };
    CHECK(again("18446744073709551615", "uint64") == "18446744073709551615");
    CHECK(again("-1e2", "int8") == "-100");
    CHECK(again("NaN", "float16") == "nan");
    CHECK(again("1e-3-2j", "complex128") == "0.001-2j");
    CHECK(again("0xA0ff", "bytes2") == "0xa0ff");
    CHECK_THROWS_AS(again("256", "uint8"), Error);
    CHECK_THROWS_AS(again("0.5", "int32"), Error);
    CHECK_THROWS_AS(again("nan", "int32"), Error);
    CHECK_THROWS_AS(again("1e6", "float16"), Error);
}

TEST_CASE("every half-precision number survives a trip through double, and ties go to even") {
    bool right = true;
    for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
        const double value = to_double(Half{bits});
        const double next =
            bits == 0x7bff ? 65536 : to_double(Half{static_cast<uint16_t>(bits + 1)});
        right = right && to_half(value).bits == bits && to_half(-value).bits == (bits | 0x8000) &&
                to_half((value + next) / 2).bits == bits + bits % 2;
    }
    CHECK(right);
    CHECK(to_double(Half{0x3555}) == 0.333251953125);
}

TEST_CASE("shapes in order or by name") {
    const auto axes = make_array_info({1, 1, 1}, {}).axes;
    for (const char* text : {"4,8,16", "4x8x16", "(4, 8, 16)", "x=16,Z=4,y=8", "z=4,x=16"}) {
        CHECK(to_text(resolve_extents(parse_extents(text), axes, {0, 8, 0})) == "4,8,16");
    }
    for (const char* text : {"4,8", "4,,8", "4,8,0", "q=4", "z=4,z=4", "z=4,8,8", "4,8,1.5"}) {
        CHECK_THROWS_AS(resolve_extents(parse_extents(text), axes, {1, 1, 1}), Error);
    }
}

TEST_CASE("source options apply in their documented order") {
    const ArrayInfo result = make_recipe({.axes = parse_names("cyx"),
                                          .select = parse_selection("c=1,x=2:11:3"),
                                          .pad_to = parse_extents("y=12"),
                                          .order = parse_names("xyc"),
                                          .scale = parse_spacings("x=0.5 microns"),
                                          .channels = {"GFP"}},
                                         make_array_info({3, 9, 13}, {}))
                                 .result;
    CHECK(to_text(result.shape) == "3,12,1");
    CHECK(result.axes[0].unit == "micrometer");
    CHECK(result.channels == std::vector<std::string>{"GFP"});
}

TEST_CASE("units are respelled, never converted") {
    for (const char* spelling : {"um", "\u00b5m", "\u03bcm", "\\u00B5m", "\xb5m", "Microns"}) {
        CHECK(standard_unit(spelling) == "micrometer");
    }
    CHECK(standard_unit("pixels").empty());
    CHECK(standard_unit("ms") == "millisecond");
    CHECK(standard_unit("Mm") == "Mm");
}

TEST_CASE("sizes that overflow are refused") {
    CHECK_THROWS_AS(make_array_info({int64_t{1} << 40, 0, int64_t{1} << 40}, {}), Error);
    CHECK_THROWS_AS(make_array_info(Shape(33, 1), {}), Error);
}

} // namespace dicer::test
