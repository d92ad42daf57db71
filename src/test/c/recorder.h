/* How a test, in C or in Java, steers the recording provider and reads its log. */
#pragma once

/* Changes how the provider behaves; the calls of setting() name the choices. */
void recorder_set(const char *name, long value);

/* Adds a result that the caller saw to the log, so that results are compared as calls are. */
void recorder_observe(const char *name, long value);

/* Memory to register, aligned to any page size. The log gives addresses in it as offsets. */
char *recorder_memory(void);
#define RECORDER_MEMORY_BYTES 65536

/* One line for each call and each observation so far. */
const char *recorder_log(void);

/* Makes an asynchronous event of this type pending on the open context. */
void recorder_raise(long type);

/* Queues a connection manager's event for an id. A connect request comes with a new id. */
struct rdma_cm_id;
void recorder_raise_cm(struct rdma_cm_id *id, long type, long status);
