#include "formats/hdf5/linked_files.h"

#include "core/store/files.h"
#include "formats/hdf5/hdf5_links.h"

#include <climits>
#include <set>

namespace dicer::hdf5 {
namespace {

// A virtual source's name has %% for a percent sign, and %b for a number that counts from 0.
std::string name_of_block(const std::string& pattern, int64_t block) {
    std::string name;
    for (size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] == '%' && at + 1 < pattern.size()) {
            name += pattern[++at] == 'b' ? std::to_string(block) : "%";
        } else {
            name += pattern[at];
        }
    }
    return name;
}

class LinkSearch {
public:
    explicit LinkSearch(Path path) : path_(std::move(path)), file_(open_hdf5_file(path_)) {}

    std::vector<Path> run() {
        using Links = std::vector<std::pair<std::string, H5L_info_t>>;
        Links links;
        const auto collect = [](hid_t, const char* name, const H5L_info_t* info,
                                void* all) -> herr_t {
            static_cast<Links*>(all)->emplace_back(name, *info);
            return 0;
        };
        h5_checked(H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, collect, &links), "its groups");
        for (const auto& [name, link] : links) {
            if (link.type == H5L_TYPE_EXTERNAL) {
                add_external_link(name, link.u.val_size);
            } else if (link.type == H5L_TYPE_HARD) {
                add_sources(h5_open(file_, name));
            }
        }
        return {found_.begin(), found_.end()};
    }

private:
    // Returns whether it exists.
    bool add(const Path& name) {
        const auto found = find_linked_file(name, path_);
        if (found) {
            found_.insert(*found);
        }
        return found.has_value();
    }

    void add_external_link(const std::string& name, size_t size) {
        std::string value(size, '\0');
        const char* target = nullptr;
        h5_checked(H5Lget_val(file_, name.c_str(), value.data(), size, H5P_DEFAULT), name);
        h5_checked(H5Lunpack_elink_val(value.data(), size, nullptr, &target, nullptr), name);
        add(target);
    }

    void add_sources(const H5Id& object) {
        if (H5Iget_type(object) != H5I_DATASET) {
            return;
        }
        const H5Id creation(H5Dget_create_plist(object), "a layout");
        for (const ExternalPiece& piece : external_pieces(object)) {
            add(piece.name);
            if (is_file(piece.path)) {
                found_.insert(piece.path);
            }
        }
        size_t count = 0;
        if (H5Pget_layout(creation) == H5D_VIRTUAL) {
            h5_checked(H5Pget_virtual_count(creation, &count), "its sources");
        }
        for (size_t n = 0; n < count; ++n) {
            const std::string pattern = virtual_source(creation, n).file;
            const bool is_numbered = name_of_block(pattern, 0) != name_of_block(pattern, 1);
            int64_t block = 0;
            while (add(name_of_block(pattern, block)) && is_numbered) {
                ++block;
            }
        }
    }

    Path path_;
    H5Id file_;
    std::set<Path> found_;
};

} // namespace

std::vector<Path> linked_files(const Path& path) {
    const auto lock = lock_hdf5();
    return concerning(path.string(), [&] { return LinkSearch(path).run(); });
}

std::optional<Path> find_linked_file(const Path& name, const Path& naming_file) {
    const Path relative = name.is_absolute() ? name.filename() : name;
    const Path near = beside(naming_file, relative);
    if (is_url(naming_file)) {
        return is_file(near) ? std::optional(near) : std::nullopt;
    }
    for (const Path& path : {name.is_absolute() ? name : near, near, relative}) {
        if (!is_url(path) && is_file(path)) {
            return path;
        }
    }
    return std::nullopt;
}

std::vector<ExternalPiece> external_pieces(const H5Id& dataset) {
    const H5Id creation(H5Dget_create_plist(dataset), "its layout");
    const int count = h5_checked(H5Pget_external_count(creation), "its layout");
    if (count == 0) {
        return {};
    }
    const H5Id access(H5Dget_access_plist(dataset), "its layout");
    const Path prefix =
        h5_text([&](char* text, size_t size) { return H5Pget_efile_prefix(access, text, size); });
    const hssize_t elements = H5Sget_simple_extent_npoints(H5Id(H5Dget_space(dataset), "a shape"));
    int64_t left = checked_product(
        elements, static_cast<int64_t>(H5Tget_size(H5Id(H5Dget_type(dataset), "a type"))));
    const Path own = file_of(dataset);
    std::vector<ExternalPiece> pieces;
    for (unsigned n = 0; n < static_cast<unsigned>(count); ++n) {
        std::array<char, PATH_MAX + 1> name{};
        off_t offset = 0;
        hsize_t room = 0;
        h5_checked(H5Pget_external(creation, n, PATH_MAX, name.data(), &offset, &room),
                   "its external files");
        const auto used = static_cast<int64_t>(std::min(room, static_cast<hsize_t>(left)));
        left -= used;
        pieces.push_back({.name = name.data(),
                          .path = is_url(own) ? beside(own, name.data()) : prefix / name.data(),
                          .offset = offset,
                          .bytes = used});
    }
    return pieces;
}

VirtualSource virtual_source(const H5Id& creation, size_t number) {
    return {.file = h5_text([&](char* text, size_t size) {
                return H5Pget_virtual_filename(creation, number, text, size);
            }),
            .dataset = h5_text([&](char* text, size_t size) {
                return H5Pget_virtual_dsetname(creation, number, text, size);
            })};
}

} // namespace dicer::hdf5
