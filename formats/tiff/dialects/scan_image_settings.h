// ScanImage's settings: lines of MATLAB, whose names have changed from version to version.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dicer::tiff {

class ScanImageSettings {
public:
    // The names that one setting has had, without "SI." or the like. The first that is there
    // counts.
    using Names = std::initializer_list<std::string_view>;

    explicit ScanImageSettings(std::string text);

    std::string_view text(Names names) const;
    // Of a scalar or a matrix, row by row. True is 1.
    std::vector<double> numbers(Names names) const;
    // Empty for Inf, which means that there is no limit.
    std::optional<double> number(Names names) const;
    // A whole number of at least 1.
    std::optional<int64_t> count(Names names) const;
    // Of a cell array of strings.
    std::vector<std::string> words(Names names) const;

private:
    std::map<std::string, std::string, std::less<>> values_;
};

} // namespace dicer::tiff
