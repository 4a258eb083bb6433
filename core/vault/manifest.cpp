#include "core/vault/manifest.h"

#include "core/array/text.h"

#include <algorithm>
#include <utility>

namespace dicer {
namespace {

constexpr std::string_view manifest_mark = R"({"format":"dicer-vault","version":)";
constexpr int64_t manifest_step_bytes = MiB;

std::string manifest_start() {
    return fmt::format(R"({}{},"entries":[)", manifest_mark, vault_version);
}

std::string manifest_end(const std::string& hash) {
    return fmt::format("\"manifest_sha256\":\"{}\"}}\n", hash);
}

StoredObject manifest_in(const Store& vault) {
    auto manifest = vault.open(manifest_key);
    if (!manifest) {
        damaged("{} is missing", vault.name(manifest_key));
    }
    return std::move(*manifest);
}

void require_known_version(std::string_view line) {
    if (line == manifest_start() + "\n") {
        return;
    }
    if (line.starts_with(manifest_mark)) {
        line.remove_prefix(manifest_mark.size());
        if (const auto version = to_number<int>(line.substr(0, line.find(',')));
            version > vault_version) {
            fail("a later release of dicer wrote it (version {}); upgrade to read it", *version);
        }
    }
    damaged("it does not start as a vault's manifest does");
}

[[noreturn]] void fail_for_manifest_hash() {
    damaged("it does not have the hash that it records, so it was changed or cut short");
}

std::optional<VaultEntry> next_sound_entry(LineReader& lines) {
    while (true) {
        try {
            const auto line = lines.next();
            if (!line) {
                return std::nullopt;
            }
            return parse_vault_entry(line->substr(0, line->rfind('}') + 1));
        } catch (const Damage&) {
            continue;
        }
    }
}

} // namespace

bool is_vault(const Store& folder) {
    const auto manifest = folder.open(manifest_key);
    std::string head(manifest_mark.size(), '\0');
    if (!manifest || manifest->size < std::ssize(head)) {
        return false;
    }
    manifest->read_at(0, std::as_writable_bytes(std::span(head)));
    return head == manifest_mark;
}

void DisplacedNames::mark(VaultName& name) {
    const std::string& path = name.newest().path();
    name.is_displaced = name.newest().is_dropped || former_folders_.contains(folder_part(path));
    if ((name.is_displaced || !name.newest().is_folder()) &&
        std::ranges::any_of(name.versions, &VaultEntry::is_folder)) {
        former_folders_.insert(path);
    }
}

ManifestReader::ManifestReader(const Store& vault)
    : ManifestReader(manifest_in(vault), vault.name(manifest_key)) {}

ManifestReader::ManifestReader(StoredObject manifest, std::string name)
    : name_(std::move(name)), lines_(std::move(manifest), manifest_step_bytes) {
    concerning(name_, [&] {
        require_known_version(next_line());
        read_entry();
    });
}

std::string_view ManifestReader::next_line() {
    const auto line = lines_.next();
    if (!line || !line->ends_with('\n')) {
        fail_for_manifest_hash();
    }
    hash_.update(bytes_of(*line));
    return *line;
}

void ManifestReader::read_entry() {
    std::string_view line = next_line();
    if (line.starts_with("],")) {
        ahead_.reset();
        return read_end(line);
    }
    line.remove_suffix(line.ends_with(",\n") ? 2 : 1);
    ahead_ = parse_vault_entry(line);
}

void ManifestReader::read_end(std::string_view line) {
    const std::string keys = fmt::format(R"({{{}"":0}})", line.substr(2));
    const std::string end = manifest_end(hash_.finish());
    if (lines_.next() != end || lines_.next()) {
        fail_for_manifest_hash();
    }
    reading_json("its end", [&] {
        const Json json = parse_json(keys);
        root_hashes_ = {.sums = json.at("sums_sha256"), .page = json.at("page_sha256")};
    });
}

std::optional<VaultName> ManifestReader::next() {
    if (!ahead_) {
        return std::nullopt;
    }
    VaultName name;
    concerning(name_, [&] {
        do {
            if (ahead_->version != std::ssize(name.versions) + 1) {
                damaged("the versions of {} do not count up from 1", ahead_->path());
            }
            name.versions.push_back(std::move(*ahead_));
            read_entry();
        } while (ahead_ && ahead_->path() == name.newest().path());
        if (ahead_ && !is_listed_before(name.newest().path(), ahead_->path())) {
            damaged("{} is out of order", ahead_->path());
        }
    });
    displaced_.mark(name);
    return name;
}

bool has_whole_manifest(const Store& vault) {
    LineReader lines(manifest_in(vault), manifest_step_bytes);
    try {
        Sha256 hash;
        std::string last(lines.next().value_or(""));
        concerning(vault.name(manifest_key), [&] { require_known_version(last); });
        while (const auto line = lines.next()) {
            hash.update(bytes_of(last));
            last = *line;
        }
        return last == manifest_end(hash.finish());
    } catch (const Damage&) {
        return false;
    }
}

void salvage_manifest(const Store& vault, const std::function<void(VaultName&)>& visit) {
    LineReader lines(manifest_in(vault), manifest_step_bytes);
    DisplacedNames displaced;
    VaultName name;
    const auto hand_on = [&] {
        if (!name.versions.empty()) {
            displaced.mark(name);
            visit(name);
            name = {};
        }
    };
    while (auto entry = next_sound_entry(lines)) {
        if (!name.versions.empty() && entry->path() != name.newest().path()) {
            hand_on();
        }
        name.versions.push_back(std::move(*entry));
    }
    hand_on();
}

ManifestWriter::ManifestWriter(TextSink sink) : sink_(std::move(sink)) { write(manifest_start()); }

void ManifestWriter::write(std::string_view text) {
    hash_.update(bytes_of(text));
    sink_(text);
}

void ManifestWriter::add(const VaultEntry& entry) {
    write(std::exchange(has_entries_, true) ? ",\n" : "\n");
    write(vault_entry_text(entry));
}

void ManifestWriter::finish(const RootHashes& hashes) {
    write(fmt::format("\n],\"sums_sha256\":\"{}\",\"page_sha256\":\"{}\",\n", hashes.sums,
                      hashes.page));
    sink_(manifest_end(hash_.finish()));
}

} // namespace dicer
