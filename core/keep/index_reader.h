#pragma once

#include "core/keep/index.h"
#include "core/keep/sha256.h"
#include "core/system/buffer.h"

#include <vector>

namespace dicer {

// Reads an array of bytes from its start to its end.
class ByteCursor {
public:
    explicit ByteCursor(PlainArray array);

    // At least one byte and at most `most`, valid until the next call. None being left is damage.
    ConstBytes next(int64_t most);
    void fill(Bytes out);
    // Reads none of them.
    void skip(int64_t size);
    bool is_at_end() const { return held_.empty() && position_ == array_.info.shape[0]; }

    static int64_t held_bytes(const PlainArray& array);

private:
    PlainArray array_;
    PlainRead read_;
    Buffer buffer_;
    ConstBytes held_;
    int64_t position_ = 0;
};

// Gives the items of an index, which may be hostile. A name that it gives is new, and lies in a
// folder that it gave before, or at the top; and the parts of a file add up to its size.
class IndexReader {
public:
    explicit IndexReader(const StoredRest& rest);

    // Empty at the end, once the whole index has been found to be as the record says.
    std::optional<IndexItem> next();

private:
    struct OpenFolder {
        std::string prefix; // with its slash; empty for the top
        std::string last_name;
    };

    std::optional<std::string> next_line();
    void check_name(const Listed& listed);
    void check_part(const IndexItem& item);

    RestRecord record_;
    ByteCursor text_;
    std::string_view unread_;
    Sha256 hash_;
    std::vector<OpenFolder> open_folders_{1};
    std::optional<int64_t> left_in_file_;
    bool file_has_omissions_ = false;
    int64_t files_with_omissions_ = 0;
};

} // namespace dicer
