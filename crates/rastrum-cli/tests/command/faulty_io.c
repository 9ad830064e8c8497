// Stands in for a file system that fails. With FAIL_CLOSE set, closing a temporary output loses its data and reports a full
// quota, as NFS does. Reading a file whose path contains FAIL_READ reports an I/O error.
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int path_contains(int descriptor, const char *text) {
    char link[64], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return text && readlink(link, path, sizeof path - 1) > 0 && strstr(path, text);
}

int close(int descriptor) {
    const char *directory = getenv("FAIL_CLOSE");
    int fails = path_contains(descriptor, directory) && path_contains(descriptor, "/.rastrum-") && !ftruncate(descriptor, 0);
    int result = syscall(SYS_close, descriptor);
    if (fails) {
        errno = EDQUOT;
        return -1;
    }
    return result;
}

ssize_t read(int descriptor, void *buffer, size_t length) {
    if (path_contains(descriptor, getenv("FAIL_READ"))) {
        errno = EIO;
        return -1;
    }
    return syscall(SYS_read, descriptor, buffer, length);
}
