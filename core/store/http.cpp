#include "core/store/http.h"

#include <pugixml.hpp>

#include <algorithm>
#include <cctype>

namespace dicer {

std::string HttpResponse::header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
}

std::string HttpResponse::error_code() const {
    pugi::xml_document document;
    document.load_string(body.c_str());
    return document.child("Error").child_value("Code");
}

// The rest of an error's body may quote the request, with its token.
std::string failure_text(const HttpRequest& request, const HttpResponse& response) {
    const std::string code = response.error_code();
    const bool is_refusal = response.status == 401 || response.status == 403;
    const char* action = request.method == "DELETE" ? "delete" : "write";
    return fmt::format("{}: cannot {}: the server answers {}{}{}", request.name,
                       request.method == "GET" ? "read" : action, response.status,
                       code.empty() ? "" : " " + code.substr(0, 60),
                       is_refusal && !request.advice.empty() ? "; " + request.advice : "");
}

void fail_on_response(const HttpRequest& request, const HttpResponse& response) {
    if (response.status == 401 || response.status == 403) {
        throw Forbidden(failure_text(request, response));
    }
    throw SystemError(failure_text(request, response) +
                      (response.status == 206
                           ? ", but not with the range that was asked for and the file's length"
                           : ""));
}

std::string percent_escaped(std::string_view text, const std::function<bool(char)>& is_special) {
    std::string result;
    for (const char c : text) {
        if (is_special(c)) {
            result += fmt::format("%{:02X}", static_cast<unsigned char>(c));
        } else {
            result += c;
        }
    }
    return result;
}

std::string url_encoded(std::string_view text, bool keeps_slashes) {
    const std::string_view plain = keeps_slashes ? "-._~/" : "-._~";
    return percent_escaped(text, [&](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) == 0 &&
               plain.find(c) == std::string_view::npos;
    });
}

std::pair<std::string, std::string> split_query(const std::string& name) {
    const size_t end = is_url(name) && name.starts_with("http")
                           ? std::min(name.find('?'), name.size())
                           : name.size();
    return {name.substr(0, end), name.substr(end)};
}

std::string origin_of(const std::string& url) {
    return url.substr(0, url.find_first_of("/?", url.find("//") + 2));
}

} // namespace dicer
