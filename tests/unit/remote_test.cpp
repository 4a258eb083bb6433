// The store's threads: the transfer loop, the walkers of a lookahead, and readers that share bytes.
#include "core/store/files.h"
#include "core/system/lookahead.h"
#include "core/system/resources.h"

#include <doctest/doctest.h>

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

namespace dicer {
namespace {

// Serves ranges and takes uploads on loopback, and fails every eleventh request once.
class LoopbackStore {
public:
    LoopbackStore() : listener_(socket(AF_INET, SOCK_STREAM, 0)) {
        sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof(address);
        REQUIRE(bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
        REQUIRE(listen(listener_, 128) == 0);
        REQUIRE(getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size) == 0);
        url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
        for (int n = 0; n < 4; ++n) {
            threads_.emplace_back([this] {
                for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0;) {
                    serve(client);
                    close(client);
                }
            });
        }
    }
    LoopbackStore(const LoopbackStore&) = delete;
    LoopbackStore& operator=(const LoopbackStore&) = delete;
    ~LoopbackStore() {
        shutdown(listener_, SHUT_RDWR);
        threads_.clear();
        close(listener_);
    }

    std::string url;
    std::atomic<int64_t> bytes_sent = 0;

private:
    static int64_t number_after(const std::string& text, const std::string& label) {
        const size_t at = text.find(label);
        return at == std::string::npos ? 0 : std::stoll(text.substr(at + label.size(), 20));
    }

    void serve(int client) {
        std::string request;
        std::array<char, 16384> part{};
        size_t head = std::string::npos;
        while (head == std::string::npos ||
               request.size() <
                   head + 4 + number_after(request.substr(0, head), "Content-Length:")) {
            const ssize_t count = recv(client, part.data(), part.size(), 0);
            if (count <= 0) {
                return;
            }
            request.append(part.data(), static_cast<size_t>(count));
            head = request.find("\r\n\r\n");
        }
        const std::string text = answer(request.substr(0, head), request.substr(head + 4));
        send(client, text.data(), text.size(), MSG_NOSIGNAL);
    }

    std::string answer(const std::string& head, std::string body) {
        const auto reply = [](const std::string& status, const std::string& content) {
            return fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
                               status, content.size(), content);
        };
        const std::string key = head.substr(4, head.find(" HTTP") - 4);
        const std::scoped_lock lock(mutex_);
        if (++requests_ % 11 == 0) {
            return reply("503 Slow Down", "");
        }
        if (head.starts_with("PUT")) {
            objects_[key] = std::move(body);
            return reply("200 OK", "");
        }
        if (!objects_.contains(key)) {
            return reply("404 Not Found", "");
        }
        const int64_t first = number_after(head, "bytes=");
        const int64_t last = number_after(head, fmt::format("bytes={}-", first));
        const std::string range = objects_[key].substr(first, last + 1 - first);
        bytes_sent += std::ssize(range);
        return reply(fmt::format("206 Partial\r\nContent-Range: bytes {}-{}/{}", first,
                                 first + std::ssize(range) - 1, objects_[key].size()),
                     range);
    }

    int listener_;
    std::mutex mutex_;
    std::map<std::string, std::string> objects_;
    int64_t requests_ = 0;
    std::vector<std::jthread> threads_;
};

std::string patterned(int64_t offset, int64_t size) {
    std::string text(static_cast<size_t>(size), '\0');
    for (int64_t n = 0; n < size; ++n) {
        text[n] = static_cast<char>((offset + n) % 251);
    }
    return text;
}

// Has four threads take the turns, and returns how many of them read wrong bytes.
int64_t wrong_turns(int64_t count, Lookahead& ahead, const std::function<bool(int64_t)>& is_right) {
    std::atomic<int64_t> next = 0;
    std::atomic<int64_t> wrong = 0;
    run_on_threads(4, [&] {
        for (int64_t n = next++; n < count; n = next++) {
            ahead.in_turn(n, 1, [&] { wrong += is_right(n) ? 0 : 1; });
        }
    });
    return wrong;
}

void check_ranges(LoopbackStore& server, const Store& store) {
    constexpr int64_t size = 6 * MiB; // more than the window
    constexpr int64_t step = 96 * KiB;
    store.put("large", bytes_of(patterned(0, size)));
    store.flush();
    const File file = open_input_file(store.name("large"));
    const Lookahead::Walk walk = [&](Wishes& wishes) {
        for (int64_t at = 0; at < size; at += step) {
            wishes.turn(
                1, [&] { wishes.range(wishes.is_for_indexes() ? nullptr : file.far(), at, step); });
        }
    };
    const auto is_right = [&](int64_t n) {
        std::string found(step, '\0');
        const Bytes out = std::as_writable_bytes(std::span(found));
        file.read_at(n * step, out.first(100));
        file.read_at(n * step + 100, out.subspan(100));
        return found == patterned(n * step, step);
    };
    {
        server.bytes_sent = 0;
        Lookahead ahead(walk, 0);
        CHECK(wrong_turns(size / step, ahead, is_right) == 0);
        CHECK(server.bytes_sent < size + size / 4);
    }
    Lookahead given_up(walk, 0); // with requests under way
    CHECK(wrong_turns(3, given_up, is_right) == 0);
    Lookahead none(nullptr, 0);
    CHECK(wrong_turns(size / step, none, is_right) == 0);
}

void check_objects(const Store& store) {
    constexpr int64_t count = 120;
    const auto contents = [](int64_t n) {
        return n % 7 == 0 ? std::nullopt : std::optional(patterned(n, 1000 + n));
    };
    for (int64_t n = 0; n < count; ++n) {
        if (const auto text = contents(n)) {
            store.put(std::to_string(n), bytes_of(*text));
        }
    }
    store.flush();
    Lookahead ahead(
        [&](Wishes& wishes) {
            for (int64_t n = 0; n < 2 * count; ++n) {
                const auto open = [&](int64_t bytes) {
                    return store.open_ahead(std::to_string(n / 2), {bytes});
                };
                wishes.turn(1, [&] { wishes.object(1050, open); });
            }
        },
        0);
    CHECK(wrong_turns(2 * count, ahead, [&](int64_t n) {
              return store.text(std::to_string(n / 2), MiB) == contents(n / 2);
          }) == 0);
}

TEST_CASE("threads write a remote store, and read it while it is fetched ahead") {
    LoopbackStore server;
    const std::map<std::string, std::string> settings{
        {"AWS_ENDPOINT_URL_S3", server.url}, {"AWS_ACCESS_KEY_ID", "key"},
        {"AWS_SECRET_ACCESS_KEY", "secret"}, {"AWS_PROFILE", ""},
        {"AWS_DEFAULT_PROFILE", ""},         {"no_proxy", "127.0.0.1"}};
    for (const auto& [name, value] : settings) {
        REQUIRE(setenv(name.c_str(), value.c_str(), 1) == 0);
    }
    const auto store = store_at("s3://bucket/test");
    check_ranges(server, *store);
    check_objects(*store);
}

} // namespace
} // namespace dicer
