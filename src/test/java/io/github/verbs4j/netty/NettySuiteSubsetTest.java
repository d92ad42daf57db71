package io.github.verbs4j.netty;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The part of Netty's suite that runs on every stack: what is quick in a guest, and does not dial 127.0.0.1 itself. */
@Tag("long")
class NettySuiteSubsetTest extends ChannelTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
            Addresses,                     .*
            AutoRead,                      .*
            BufRelease,                    .*
            CancelWrite,                   .*
            CloseForcibly,                 .*
            CompositeBufferGatheringWrite, .*
            Connect,                       test(CloseTwice|Local|Channel|WriteWithFastOpenBeforeConnect$).*
            DataReadInitialState,          .*
            Echo,                          testSimpleEcho(NotAutoRead)?
            HalfClosed,                    test(HalfClosure|AllDataReadAfter|Shutdown).*
            Rst,                           .*
            ShutdownOutputByPeer,          .*
            """)
    void passes(String suite, String methods) throws Exception {
        NettySuiteRunner.run(loops, Class.forName(NettySuite.class.getName() + "$" + suite), methods);
    }
}
