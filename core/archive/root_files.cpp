#include "core/archive/root_files.h"

#include "core/page/index_page.h"

#include <string>
#include <vector>

namespace dicer {
namespace {

class RootFile {
public:
    RootFile(Site& site, const char* key)
        : site_(site), staged_(site.place_for(key)), file_(staged_.path) {}

    TextSink sink() {
        return [this](std::string_view text) {
            held_ += text;
            if (std::ssize(held_) >= MiB) {
                write_held();
            }
        };
    }

    // Returns its hash.
    std::string publish() {
        write_held();
        file_.finish();
        site_.replace(staged_);
        return hash_.finish();
    }

private:
    void write_held() {
        hash_.update(bytes_of(held_));
        file_.append(bytes_of(held_));
        held_.clear();
    }

    Site& site_;
    Staged staged_;
    StagedFile file_;
    Sha256 hash_;
    std::string held_;
};

} // namespace

void write_empty_manifest(Site& site) {
    RootFile manifest(site, manifest_key);
    ManifestWriter(manifest.sink()).finish({});
    manifest.publish();
}

int64_t write_root_files(Site& site, const RecordedNames& names, const ArchiveReport& report) {
    const ForEachName for_each_name = [&](const std::function<void(const VaultName&)>& visit) {
        RecordedNames::Reader reader(names);
        while (const auto name = reader.next()) {
            visit(*name);
        }
    };
    RootFile manifest(site, manifest_key);
    RootFile sums(site, sums_key);
    ManifestWriter entries(manifest.sink());
    int64_t not_restorable = 0;
    for_each_name([&, add_sum = sums.sink()](const VaultName& name) {
        for (const VaultEntry& entry : name.versions) {
            entries.add(entry);
        }
        not_restorable += name.newest().is_restorable ? 0 : 1;
        if (const VaultEntry& newest = name.newest();
            newest.is_file() && newest.is_restorable && !name.is_displaced) {
            add_sum(sums_line(newest));
        }
    });
    RootFile page(site, page_key);
    std::vector<MissingName> missing;
    for (const Remark& problem : report.problems) {
        missing.push_back({problem.path, problem.text});
    }
    write_page(for_each_name, missing, page.sink());
    entries.finish({.sums = sums.publish(), .page = page.publish()});
    manifest.publish();
    return not_restorable;
}

} // namespace dicer
