/* Prints what libibverbs computes: `arithmetic FUNCTION VALUE...` gives one result on each line. */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compute(const char *function, int value)
{
    if (!strcmp(function, "ibv_rate_to_mult"))
        return ibv_rate_to_mult(value);
    if (!strcmp(function, "mult_to_ibv_rate"))
        return mult_to_ibv_rate(value);
    if (!strcmp(function, "ibv_rate_to_mbps"))
        return ibv_rate_to_mbps(value);
    if (!strcmp(function, "mbps_to_ibv_rate"))
        return mbps_to_ibv_rate(value);
    if (!strcmp(function, "ibv_flow_label_to_udp_sport"))
        return ibv_flow_label_to_udp_sport(value);
    fprintf(stderr, "no function %s\n", function);
    exit(1);
}

int main(int count, char **arguments)
{
    for (int i = 2; i < count; i++)
        printf("%d\n", compute(arguments[1], atoi(arguments[i])));
    return 0;
}
