// A directory's tags as they lie in the file, and the private blocks that they point to.
#pragma once

#include "core/dataset/header_fields.h"
#include "formats/tiff/raw_directory.h"

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace dicer::tiff {

// A tag that is absent, or cannot be read, has no values. So has every tag of a directory that lies
// outside the file.
class PageTags {
public:
    // Of the page with this directory, or the first.
    explicit PageTags(const Path& path, uint64_t directory = 0);
    // Of another page of the same file.
    PageTags at(uint64_t directory) const;

    // To open it again by. The file's own name is for messages.
    const Path& path() const { return source_->path; }
    const File& file() const { return source_->file; }
    const TiffHeader& header() const { return source_->header; }
    const RawDirectory& directory() const { return directory_; }

    bool has(uint16_t code) const { return directory_.find(code) != nullptr; }
    Shape numbers(uint16_t code) const;
    int64_t number(uint16_t code, int64_t otherwise = 0) const;
    // The first value of a tag of signed numbers, fractions or floats.
    std::optional<double> real(uint16_t code) const;
    // Where the value starts; 0 if there is none.
    int64_t offset_of(uint16_t code) const;
    std::string bytes(uint16_t code, int64_t most = GiB) const;
    // Up to the first NUL.
    std::string text(uint16_t code, int64_t most = GiB) const;

    // Empty unless all of the range lies within the file, and within the limit for metadata.
    std::string bytes_at(ByteRange range) const;
    // 0 outside the file.
    template <class T> T number_at(int64_t offset) const {
        const std::string word = bytes_at({offset, sizeof(T)});
        return word.empty() ? T{} : HeaderFields{word, header().big_endian}.number<T>(0);
    }

private:
    struct Opened {
        Path path;
        File file;
        int64_t size = 0;
        TiffHeader header;
    };
    static std::shared_ptr<const Opened> open(const Path& path);
    PageTags(std::shared_ptr<const Opened> source, uint64_t directory);

    std::shared_ptr<const Opened> source_;
    RawDirectory directory_;
};

// Visits the chain of pages from `first` on. Returns why it breaks off, if it does.
std::string for_each_page(const PageTags& first, const std::function<void(const PageTags&)>& visit);

} // namespace dicer::tiff
