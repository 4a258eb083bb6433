#include "core/vault/flat_object.h"

#include "core/array/text.h"
#include "core/dataset/json.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr size_t usual_member_count = 24;

class FlatScanner {
public:
    explicit FlatScanner(std::string_view text) : rest_(text) {}

    bool skips(char mark) {
        skip_spaces();
        return rest_.starts_with(mark) && !take(1).empty();
    }

    void expect(char mark) {
        if (!skips(mark)) {
            damaged("it is not the JSON that it should be: '{}' is missing", mark);
        }
    }

    bool is_at_end() {
        skip_spaces();
        return rest_.empty();
    }

    // With its quotes or brackets.
    std::string_view value() {
        skip_spaces();
        size_t end = 0;
        if (rest_.starts_with('"')) {
            end = closing_quote();
        } else if (rest_.starts_with('[')) {
            end = rest_.find(']');
        } else {
            end = std::ranges::find_if(rest_,
                                       [](char c) { return c == ',' || c == '}' || c <= ' '; }) -
                  rest_.begin() - 1;
        }
        if (end == std::string_view::npos) {
            damaged("it is not the JSON that it should be: a value is missing or has no end");
        }
        return take(end + 1);
    }

private:
    size_t closing_quote() const {
        for (size_t at = 0; (at = rest_.find('"', at + 1)) != std::string_view::npos;) {
            const size_t backslashes = at - 1 - rest_.find_last_not_of('\\', at - 1);
            if (backslashes % 2 == 0) {
                return at;
            }
        }
        return std::string_view::npos;
    }

    void skip_spaces() {
        while (!rest_.empty() && rest_[0] > 0 && rest_[0] <= ' ') {
            rest_.remove_prefix(1);
        }
    }

    std::string_view take(size_t count) {
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    std::string_view rest_;
};

std::string_view enclosed_by(char mark, std::string_view value, std::string_view what) {
    if (!value.starts_with(mark)) {
        damaged("{} is missing, or has a value of the wrong kind", what);
    }
    return value.substr(1, value.size() - 2);
}

} // namespace

FlatObject::FlatObject(std::string_view text) {
    members_.reserve(usual_member_count);
    FlatScanner scanner(text);
    scanner.expect('{');
    do {
        const std::string_view key = enclosed_by('"', scanner.value(), "a key");
        scanner.expect(':');
        members_.emplace_back(key, scanner.value());
    } while (scanner.skips(','));
    scanner.expect('}');
    if (!scanner.is_at_end()) {
        damaged("its line goes on after its end");
    }
}

std::string_view FlatObject::value_of(std::string_view key) const {
    for (const auto& [own, value] : members_) {
        if (own == key) {
            return value;
        }
    }
    return {};
}

std::string FlatObject::text(std::string_view key) const {
    const std::string_view value = value_of(key);
    if (value.empty()) {
        return "";
    }
    const std::string_view inner = enclosed_by('"', value, key);
    if (inner.find('\\') == std::string_view::npos) {
        return std::string(inner);
    }
    return reading_json(key, [&] { return Json::parse(value).get<std::string>(); });
}

int64_t FlatObject::count(std::string_view key, int64_t least, std::optional<int64_t> usual) const {
    const std::string_view value = value_of(key);
    const std::optional<int64_t> number = value.empty() ? usual : to_number<int64_t>(value);
    if (!number || *number < least || *number > max_array_bytes) {
        damaged("{} is missing, or is not a whole number from {} to 2^60", key, least);
    }
    return *number;
}

Shape FlatObject::numbers(std::string_view key) const {
    Shape list;
    for (std::string_view rest = trimmed(enclosed_by('[', value_of(key), key)); !rest.empty();) {
        const size_t end = std::min(rest.find(','), rest.size());
        const auto number = to_number<int64_t>(rest.substr(0, end));
        if (!number) {
            damaged("{} is not a list of whole numbers", key);
        }
        list.push_back(*number);
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return list;
}

} // namespace dicer
