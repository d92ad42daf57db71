/* Raw Ethernet. The port has a loopback plug, so each frame that is sent arrives at it again. */
#pragma once
#include "mlx5.h"
#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

enum {
    VLAN_BYTES = 4,
    MAX_FRAME_BYTES = ETH_FRAME_LEN + VLAN_BYTES,
    HASH_IPV4 = MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV4,
    HASH_IPV6 = MLX5_RX_HASH_SRC_IPV6 | MLX5_RX_HASH_DST_IPV6,
    HASH_TCP = MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_DST_PORT_TCP,
    HASH_UDP = MLX5_RX_HASH_SRC_PORT_UDP | MLX5_RX_HASH_DST_PORT_UDP,
    HASH_FIELDS = HASH_IPV4 | HASH_IPV6 | HASH_TCP | HASH_UDP,
};

/* What a rule can match. It has no padding, and is zero where a frame has nothing. An IPv4 address takes 4 bytes. */
struct fields {
    uint8_t destination_mac[ETH_ALEN];
    uint8_t source_mac[ETH_ALEN];
    __be16 ether_type;
    __be16 vlan_tag;
    uint8_t has_vlan;
    uint8_t ip_version;
    uint8_t protocol;
    uint8_t traffic_class;
    __be32 flow_label;
    uint8_t source_ip[16];
    uint8_t destination_ip[16];
    __be16 source_port;
    __be16 destination_port;
};

struct frame {
    uint8_t bytes[MAX_FRAME_BYTES];
    uint32_t length;
    struct fields fields;
    uint32_t network;   /* Where the IP header starts, if `fields` has a version. */
    uint32_t transport; /* Where the TCP or UDP header starts, or 0. */
    uint32_t end;       /* Where the IP header says that the packet ends. */
};

struct driver_flow {
    enum ibv_flow_attr_type type;
    unsigned table; /* A frame passes through the tables in the order of their numbers. */
    struct fields value, mask;
    bool traps, drops, has_tag;
    uint32_t tag;
    struct counters *counters;
};

/* frames.c */
void parse_frame(struct frame *frame);
void set_checksums(struct frame *frame, uint8_t which);
uint8_t verify_checksums(const struct frame *frame);

/* flow_rules.c */
bool have_same_match(const struct driver_flow *one, const struct driver_flow *other);

/* steering.c */
void transmit(struct frame *frame);

/* rss.c */
int create_rss_qp(struct qp *qp, const struct mlx5_ib_create_qp_rss *in);
struct qp *choose_work_queue(const struct qp *qp, const struct frame *frame);
