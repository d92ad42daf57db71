package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.internal.binding.Layouts;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;

class FailedCompletionExceptionTest {
    /** Serialised before the class had a queue pair number and a vendor error. */
    private static final String FIRST_FORM = """
            rO0ABXNyADFpby5naXRodWIudmVyYnM0ai52ZXJicy5GYWlsZWRDb21wbGV0aW9uRXhjZXB0aW9uAAAAAAAAAAECAAJKAAJpZEwA
            BnN0YXR1c3QAKkxpby9naXRodWIvdmVyYnM0ai92ZXJicy9Db21wbGV0aW9uU3RhdHVzO3hyABpqYXZhLmxhbmcuUnVudGltZUV4
            Y2VwdGlvbp5fBkcKNIPlAgAAeHIAE2phdmEubGFuZy5FeGNlcHRpb27Q/R8+GjscxAIAAHhyABNqYXZhLmxhbmcuVGhyb3dhYmxl
            1cY1Jzl3uMsDAARMAAVjYXVzZXQAFUxqYXZhL2xhbmcvVGhyb3dhYmxlO0wADWRldGFpbE1lc3NhZ2V0ABJMamF2YS9sYW5nL1N0
            cmluZztbAApzdGFja1RyYWNldAAeW0xqYXZhL2xhbmcvU3RhY2tUcmFjZUVsZW1lbnQ7TAAUc3VwcHJlc3NlZEV4Y2VwdGlvbnN0
            ABBMamF2YS91dGlsL0xpc3Q7eHBxAH4ACXQAmXJlcXVlc3QgNyBvbiBRUCAxNyBmYWlsZWQgd2l0aCBSRU1PVEVfQUNDRVNTX0VS
            Uk9SOiB0aGUgcmVtb3RlIGtleSwgcmFuZ2Ugb3IgYWNjZXNzIHJpZ2h0cyBhcmUgd3JvbmcsIG9yIHRoZSByZW1vdGUgcmVnaW9u
            IHdhcyBjbG9zZWQgKHZlbmRvciBlcnJvciAweDg4KXVyAB5bTGphdmEubGFuZy5TdGFja1RyYWNlRWxlbWVudDsCRio8PP0iOQIA
            AHhwAAAAAHNyAB9qYXZhLnV0aWwuQ29sbGVjdGlvbnMkRW1wdHlMaXN0ergXtDynnt4CAAB4cHgAAAAAAAAAB35yAChpby5naXRo
            dWIudmVyYnM0ai52ZXJicy5Db21wbGV0aW9uU3RhdHVzAAAAAAAAAAASAAB4cgAOamF2YS5sYW5nLkVudW0AAAAAAAAAABIAAHhw
            dAATUkVNT1RFX0FDQ0VTU19FUlJPUg==
            """;

    /** Made by hand, because the software device never sets a vendor error. */
    private static FailedCompletionException failure() {
        MemorySegment struct = Arena.ofAuto().allocate(Layouts.WC_BYTES, Long.BYTES);
        struct.set(JAVA_LONG, Layouts.WC_ID, 7);
        struct.set(JAVA_INT, Layouts.WC_STATUS, CompletionStatus.FLUSHED.code);
        struct.set(JAVA_INT, Layouts.WC_VENDOR_ERROR, 0x88);
        struct.set(JAVA_INT, Layouts.WC_QP, 17);
        WorkCompletion completion = new Completion(struct.toArray(JAVA_LONG), new CompletionFormat(0, 0, true));
        return assertThatExceptionOfType(FailedCompletionException.class)
                .isThrownBy(completion::orThrow)
                .actual();
    }

    private static FailedCompletionException deserialise(byte[] bytes) throws Exception {
        try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
            return (FailedCompletionException) in.readObject();
        }
    }

    private static List<Object> valuesOf(FailedCompletionException e) {
        return List.of(e.id(), e.status(), e.queuePairNumber(), e.vendorError());
    }

    @Test
    void itKeepsAllThatAFailedCompletionDefinesEvenWhenSerialised() throws Exception {
        assertThat(valuesOf(failure())).containsExactly(7L, CompletionStatus.FLUSHED, 17, 0x88);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(failure());
        }
        assertThat(valuesOf(deserialise(bytes.toByteArray()))).isEqualTo(valuesOf(failure()));
    }

    @Test
    void theFirstSerialisedFormIsStillRead() throws Exception {
        FailedCompletionException old = deserialise(Base64.getMimeDecoder().decode(FIRST_FORM));
        assertThat(valuesOf(old)).containsExactly(7L, CompletionStatus.REMOTE_ACCESS_ERROR, 0, 0);
        assertThat(old).hasMessageContaining("on QP 17").hasMessageContaining("vendor error 0x88");
    }
}
