/* The least that a JNI binding can do: one native method for each verb, on structs that Java has filled. */
#include <infiniband/verbs.h>
#include <jni.h>

#define METHOD(name, ...) \
    JNIEXPORT jint JNICALL Java_io_github_verbs4j_bench_Jni_##name(JNIEnv *env, jclass type, __VA_ARGS__)

METHOD(postSend, jlong qp, jlong first)
{
    struct ibv_send_wr *bad;
    return ibv_post_send((struct ibv_qp *)qp, (struct ibv_send_wr *)first, &bad);
}

METHOD(postReceive, jlong qp, jlong first)
{
    struct ibv_recv_wr *bad;
    return ibv_post_recv((struct ibv_qp *)qp, (struct ibv_recv_wr *)first, &bad);
}

METHOD(postSharedReceive, jlong srq, jlong first)
{
    struct ibv_recv_wr *bad;
    return ibv_post_srq_recv((struct ibv_srq *)srq, (struct ibv_recv_wr *)first, &bad);
}

METHOD(poll, jlong cq, jint limit, jlong completions)
{
    return ibv_poll_cq((struct ibv_cq *)cq, limit, (struct ibv_wc *)completions);
}
