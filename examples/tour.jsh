// A tour of verbs4j. Paste it into `bin/verbs4j jshell` a line at a time, or run all of it and carry on from there:
//
//     bin/verbs4j jshell examples/tour.jsh
//
// The prompt shows each value by itself. A script does not, so this one prints them.

// Two queue pairs on one device, connected to each other by hand. iWARP cannot do that; Echo.java runs there.
var pd = fabric.open().allocatePd();
var cq = pd.context().createCq(16);
var spec = QueuePairSpec.reliable().completionQueue(cq).inlineBytes(64).build();
QueuePair a = pd.createQueuePair(spec), b = pd.createQueuePair(spec);
a.connect(b.endpoint()); b.connect(a.endpoint());
System.out.println("connected: " + a);

// An RDMA write. The other side does nothing, and hears nothing.
var target = pd.allocate(64, REMOTE_WRITE, REMOTE_READ, REMOTE_ATOMIC);
a.post(new SendRequest().write(target.remote(), 0).inline(Arena.ofAuto().allocateFrom("Hello, RDMA")));
cq.take().orThrow();
System.out.println("written: " + target.segment().getString(0));

// An RDMA read fetches it back, here from the eighth byte on.
var local = pd.allocate(64, REMOTE_WRITE); // LOCAL_WRITE is enough, except on iWARP
a.post(new SendRequest().read(target.remote(), 7).into(local, 0, 5));
cq.take().orThrow();
System.out.println("read: " + local.segment().getString(0));

// An atomic returns the value that it found.
target.segment().set(JAVA_LONG, 32, 40);
a.post(new SendRequest().fetchAndAdd(target.remote(), 32, 2).into(local, 0, 8));
cq.take().orThrow();
System.out.println("added: " + local.segment().get(JAVA_LONG, 0) + " became " + target.segment().get(JAVA_LONG, 32));

// A send needs a receive. Both complete, unless one is unsignalled.
b.post(new ReceiveRequest().id(7).into(local));
a.post(new SendRequest().from(target, 0, 12).signaled(false));
var received = cq.take().orThrow();
System.out.println("received: " + received.length() + " bytes for request " + received.id());

// A mistake that verbs4j can see is an exception, and harms nothing.
try {
    a.post(new SendRequest().write(target.remote(), 60).from(local));
} catch (IndexOutOfBoundsException | IllegalArgumentException e) {
    System.out.println("refused: " + e.getMessage());
}

// One that only the peer can see is a failed completion, and ends the connection.
var stale = target.remote();
target.close();
a.post(new SendRequest().read(stale, 0).into(local));
System.out.println("stale key: " + cq.take().status());

// Reset both ends, and they connect again.
a.reset(); b.reset();
a.connect(b.endpoint()); b.connect(a.endpoint());
System.out.println("again: " + a.state());
