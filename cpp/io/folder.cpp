#include "io/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace boxeval {
namespace {

constexpr std::size_t usual_size = std::size_t{1} << 16;

[[noreturn]] void fail_with_errno() {
    throw FileError("cannot be read: " + std::generic_category().message(errno));
}

struct OpenFile {
    int descriptor;
    ~OpenFile() { ::close(descriptor); }
};

}  // namespace

Folder::Folder(const std::string& path, std::size_t largest_file)
    : descriptor_(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      largest_file_(largest_file) {
    if (descriptor_ < 0) fail_with_errno();
}

Folder::~Folder() { ::close(descriptor_); }

std::string_view Folder::read(const char* name) {
    // Without O_NONBLOCK a stray named pipe would hang the call.
    const int descriptor = ::openat(descriptor_, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) fail_with_errno();
    const OpenFile file{descriptor};

    at_least(buffer_, usual_size);
    std::size_t size = 0;
    while (true) {
        const ssize_t count = ::read(descriptor, buffer_.data() + size, buffer_.size() - size);
        if (count == 0) return {buffer_.data(), size};
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) fail_with_errno();
        size += static_cast<std::size_t>(count);
        if (size < buffer_.size() && size <= largest_file_) continue;

        // Only a file that fills the buffer is worth the call that asks for its size.
        struct stat status{};
        if (::fstat(descriptor, &status) != 0) fail_with_errno();
        const std::size_t whole = std::max(size, static_cast<std::size_t>(status.st_size));
        if (whole > largest_file_)
            throw FileError("is larger than the limit of " + std::to_string(largest_file_ >> 20) +
                            " MiB for this format");
        buffer_.resize(whole + usual_size);
    }
}

}  // namespace boxeval
