/* write_sysfs FOLDER: writes the files by which libibverbs finds the device when SYSFS_PATH names that folder. */
#include "kernel/uverbs.h"
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The program is brief, so it frees nothing. */
__attribute__((format(printf, 1, 2))) static char *text(const char *format, ...)
{
    char *result;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&result, format, arguments) < 0)
        err(1, "%s", format);
    va_end(arguments);
    return result;
}

static void put(const char *folder, const char *name, const char *line)
{
    char *path = text("%s/%s", folder, name);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (mkdir(strndup(path, slash - path), 0777) != 0 && errno != EEXIST)
            err(1, "%s", path);
    FILE *file = fopen(path, "w");
    if (!file || fprintf(file, "%s\n", line) < 0 || fclose(file) != 0)
        err(1, "%s", path);
}

static char *format_half(__be64 half)
{
    uint64_t bits = be64toh(half);
    return text("%04lx:%04lx:%04lx:%04lx", bits >> 48, bits >> 32 & 0xffff, bits >> 16 & 0xffff, bits & 0xffff);
}

static void put_gid(const struct device *device, const char *port, unsigned index)
{
    bool ethernet = device->port.link_layer == IBV_LINK_LAYER_ETHERNET;
    struct gid_entry entry = {0};
    if (index < device->gid_count)
        entry = device->gids[index];
    else if (!ethernet) /* An unused InfiniBand entry keeps the subnet's prefix. */
        entry.gid.global.subnet_prefix = device->gids[0].gid.global.subnet_prefix;
    put(port, text("gids/%u", index),
        text("%s:%s", format_half(entry.gid.global.subnet_prefix), format_half(entry.gid.global.interface_id)));
    if (!ethernet)
        return;
    /* In sysfs, reading an unused entry's type fails in a way that libibverbs expects and a file cannot copy. */
    put(port, text("gid_attrs/types/%u", index), entry.type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2" : "IB/RoCE v1");
    if (index < device->gid_count)
        put(port, text("gid_attrs/ndevs/%u", index), "lo");
}

int main(int count, char **arguments)
{
    if (count != 2)
        errx(2, "usage: write_sysfs FOLDER");
    if (chdir(arguments[1]) != 0)
        err(1, "%s", arguments[1]);
    const struct device *device = driver_device();

    const char *verbs = "class/infiniband_verbs";
    put(verbs, "abi_version", text("%d", IB_USER_VERBS_ABI_VERSION));
    put(verbs, DEVICE_FILE "/abi_version", text("%u", device->abi_version));
    put(verbs, DEVICE_FILE "/dev", text("%d:%d", DEVICE_MAJOR, DEVICE_MINOR));
    put(verbs, DEVICE_FILE "/ibdev", device->name);

    const char *node = text("class/infiniband/%s", device->name);
    put(node, "node_type", device->node_type);
    put(node, "node_guid", format_half(device->attributes.base.node_guid));
    put(node, "board_id", "verbs4j-model");
    put(node, "device/modalias", device->modalias);

    const char *port = text("%s/ports/%d", node, PORT);
    for (unsigned index = 0; index < device->port.pkey_tbl_len; index++)
        put(port, text("pkeys/%u", index), index == 0 ? "0xffff" : "0x0000");
    for (unsigned index = 0; index < device->port.gid_tbl_len; index++)
        put_gid(device, port, index);
    return 0;
}
