/* The calls of the C library by which rdma-core reaches the kernel. Calls on other files pass through, with no lock. */
#include "uverbs.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Found at first use, since another library's constructor may run before any of ours. */
#define REAL(name)                                                                 \
    ({                                                                             \
        static void *_Atomic address;                                              \
        (__typeof__(name) *)(address ?: (address = dlsym(RTLD_NEXT, #name))); \
    })

static int fail(int error)
{
    errno = error;
    return -1;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_model(const char *path)
{
    return strcmp(path, "/dev/infiniband/" DEVICE_FILE) == 0;
}

/* Where rdma-core looks for devices, rdma_cm among them. A real one must stay out of reach. */
static bool is_hidden(const char *path)
{
    return starts_with(path, "/dev/infiniband/") || starts_with(path, "/dev/char/");
}

/* Without netlink, libibverbs finds its devices under $SYSFS_PATH. */
EXPORT int socket(int domain, int type, int protocol)
{
    if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
        return fail(EPROTONOSUPPORT);
    return REAL(socket)(domain, type, protocol);
}

static int describe_device(struct stat *status)
{
    *status = (struct stat){.st_mode = S_IFCHR | 0666, .st_rdev = makedev(DEVICE_MAJOR, DEVICE_MINOR)};
    return 0;
}

EXPORT int stat(const char *path, struct stat *status)
{
    if (is_model(path))
        return describe_device(status);
    return is_hidden(path) ? fail(ENOENT) : fstatat(AT_FDCWD, path, status, 0);
}

EXPORT int fstat(int fd, struct stat *status)
{
    return context_of(fd) ? describe_device(status) : REAL(fstat)(fd, status);
}

/* The names that libraries built for a glibc before 2.33 use, as conda-forge's are. */
EXPORT int __xstat(int, const char *path, struct stat *status)
{
    return stat(path, status);
}

EXPORT int __fxstat(int, int fd, struct stat *status)
{
    return fstat(fd, status);
}

EXPORT int open(const char *path, int flags, ...)
{
    if (is_model(path)) {
        lock_model();
        int fd = open_device();
        unlock_model();
        return fd;
    }
    if (is_hidden(path))
        return fail(ENOENT);
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return REAL(open)(path, flags, mode);
}

EXPORT int open64(const char *path, int flags, ...) __attribute__((alias("open")));

EXPORT ssize_t write(int fd, const void *data, size_t size)
{
    if (!context_of(fd))
        return REAL(write)(fd, data, size);
    lock_model();
    struct context *context = context_of(fd);
    int error = context ? run_command(context, data, size) : EBADF;
    unlock_model();
    return error ? fail(error) : (ssize_t)size;
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (!context_of(fd) || request != RDMA_VERBS_IOCTL)
        return REAL(ioctl)(fd, request, argument);
    lock_model();
    struct context *context = context_of(fd);
    int error = context ? run_ioctl(context, argument) : EBADF;
    unlock_model();
    return error ? fail(error) : 0;
}

EXPORT ssize_t read(int fd, void *buffer, size_t size)
{
    if (!event_file_of(fd))
        return REAL(read)(fd, buffer, size);
    for (;;) {
        lock_model();
        struct event_file *file = event_file_of(fd);
        ssize_t result = file ? take_event(file, buffer, size) : -EBADF;
        unlock_model();
        if (result != -EAGAIN || fcntl(fd, F_GETFL) & O_NONBLOCK)
            return result < 0 ? fail(-result) : result;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1) < 0)
            return -1;
    }
}

EXPORT int close(int fd)
{
    if (context_of(fd) || event_file_of(fd))
        close_file(fd);
    return REAL(close)(fd);
}
