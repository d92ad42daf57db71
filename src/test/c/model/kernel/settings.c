/* The environment variables by which a test changes the model. */
#include "kernel.h"
#include <stdio.h>

unsigned long setting(const char *name, unsigned long fallback)
{
    const char *text = getenv(name);
    if (!text)
        return fallback;
    if (!*text || text[strspn(text, "0123456789")]) {
        fprintf(stderr, "device model: %s must be a decimal number, and is \"%s\"\n", name, text);
        abort();
    }
    return strtoul(text, NULL, 10);
}
