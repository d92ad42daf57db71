/* The C side of `bin/bench mlx5`. Java times it, a burst at a time, through the functions that Mlx5Library binds. */
#pragma once
#include <infiniband/mlx5dv.h>
#include <stdbool.h>

#define INLINE static inline __attribute__((always_inline))

/* Ends the process unless the value is true, and otherwise gives the value. */
#define REQUIRE(expression) \
    ({ \
        __auto_type value_ = (expression); \
        if (__builtin_expect(!value_, 0)) \
            fail(__FILE__, __LINE__, #expression); \
        value_; \
    })

/* These match Case, Case.Work and NativeContender.Way. */
enum { BYTES = 64, SOURCE_BYTES = 4096, BURST = 256, MANY = 1000, SHALLOW = 64, MAX_LIST = 32, QKEY = 0x01234567 };
enum work { WRITE, SEND, UD, SRQ, EMPTY, MANY_QPS, WORKS };
enum way { CLASSIC, EXTENDED, RINGS };

/* One contender's queues and counters. */
struct queues {
    enum work work;
    int length;
    /* Each is one call of a real program, with a list of `length` requests or room for as many completions. */
    void (*post)(struct queues *);
    int (*poll)(struct queues *, bool receives);

    uint64_t next_send, next_receive, id_sum;
    uint32_t bytes;
    int turn;

    uint64_t memory; /* The source, and then a target of the same size. */
    uint32_t lkey, rkey, peer_number;
    struct ibv_cq *cqs[2]; /* For sends, and for receives. */
    struct ibv_srq *srq;
    struct ibv_ah *ah;
    struct rings *rings;
    int qp_count;
    struct ibv_qp *qps[MANY];
    struct ibv_qp_ex *extended_qps[MANY];

    struct ibv_send_wr sends[MAX_LIST];
    struct ibv_recv_wr receives[MAX_LIST];
    struct ibv_sge send_sges[MAX_LIST], receive_sges[MAX_LIST];
};

INLINE uint64_t source_of(uint64_t memory, uint64_t id)
{
    return memory + id * BYTES % SOURCE_BYTES;
}

INLINE uint64_t target_of(uint64_t memory, uint64_t id)
{
    return source_of(memory, id) + SOURCE_BYTES;
}

/* The index of the queue pair that is to take the next post. */
INLINE int next_qp(struct queues *queues, enum work work)
{
    return work == MANY_QPS ? queues->turn = queues->turn + 1 == MANY ? 0 : queues->turn + 1 : 0;
}

/*
 * Defines way_choose_calls, from way_send, way_receive and way_poll. Each kind of work gets one function for single
 * requests and one for lists, as it does in Java, so that the compiler does as well as for a real caller.
 */
#define DEFINE_CALLS(way) \
    DEFINE_POSTS(way, WRITE) DEFINE_POSTS(way, SEND) DEFINE_POSTS(way, UD) DEFINE_POSTS(way, SRQ) \
    DEFINE_POSTS(way, MANY_QPS) \
    static int way##_poll_one(struct queues *queues, bool receives) { return way##_poll(queues, receives, 1); } \
    static int way##_poll_list(struct queues *queues, bool receives) \
    { \
        return way##_poll(queues, receives, queues->length); \
    } \
    void way##_choose_calls(struct queues *queues) \
    { \
        static void (*const posts[WORKS][2])(struct queues *) = { \
            POSTS(way, WRITE), POSTS(way, SEND), POSTS(way, UD), POSTS(way, SRQ), POSTS(way, MANY_QPS)}; \
        queues->post = posts[queues->work][queues->length > 1]; \
        queues->poll = queues->length > 1 ? way##_poll_list : way##_poll_one; \
    }
#define POSTS(way, work) [work] = {way##_##work##_one, way##_##work##_list}
#define DEFINE_POSTS(way, work) \
    DEFINE_POST(way##_##work##_one, way, work, 1) DEFINE_POST(way##_##work##_list, way, work, queues->length)
#define DEFINE_POST(name, way, work, length) \
    static void name(struct queues *queues) \
    { \
        if (work == SEND || work == SRQ) \
            way##_receive(queues, work, length); \
        if (work != SRQ) \
            way##_send(queues, work, length); \
    }

/* verbs.c */
void classic_choose_calls(struct queues *queues);
void extended_choose_calls(struct queues *queues);
void link_requests(struct queues *queues);

/* rings.c */
void rings_choose_calls(struct queues *queues);
void map_rings(struct queues *queues);

/* setup.c */
_Noreturn void fail(const char *file, int line, const char *expression);
struct ibv_pd *open_domain(void);
struct ibv_ah_attr own_address(struct ibv_context *context);
void bring_up(struct ibv_qp *qp, uint32_t peer_number, uint32_t peer_psn);
