package io.github.verbs4j.model;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Fabric;
import java.net.InetAddress;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.RandomDistribution;
import net.jqwik.api.Tag;
import net.jqwik.api.Tuple;
import net.jqwik.api.lifecycle.AddLifecycleHook;
import net.jqwik.api.lifecycle.AfterProperty;
import net.jqwik.api.lifecycle.AroundPropertyHook;
import net.jqwik.api.lifecycle.LifecycleContext;
import net.jqwik.api.lifecycle.PropertyExecutionResult;
import net.jqwik.api.lifecycle.PropertyExecutor;
import net.jqwik.api.lifecycle.PropertyLifecycleContext;
import net.jqwik.api.lifecycle.SkipExecutionHook;

/**
 * Runs random sequences against a model that predicts every outcome. With another stack each sequence runs there and
 * on the software fabric, so the two cannot differ. The outcomes are those of InfiniBand's transport, which RoCE shares. {@code -Dverbs4j.test.sequences} and {@code -Dverbs4j.test.seed}
 * give a longer or another run.
 */
@Tag("contract")
@Tag("long")
class ModelTest {
    /** Enough for the rare outcomes too. */
    private static final int THOROUGH = 40;

    private static final int SEQUENCES = Integer.getInteger("verbs4j.test.sequences", TestFabric.isVm() ? 6 : THOROUGH);
    private static final String SEED = System.getProperty("verbs4j.test.seed", "4791");

    enum Action {
        CREATE,
        CONNECT,
        MIGRATE,
        RECEIVE,
        TRANSFER,
        BIND,
        STOP,
        USE,
        CLOSE,
        DROP
    }

    /** The seed chooses among whatever exists when the step runs, so a sequence stays valid as jqwik removes steps. */
    record Step(Action action, int seed) {}

    private final Set<String> outcomes = new TreeSet<>();
    private boolean falsified;

    @Provide
    Arbitrary<List<Step>> sequences() {
        Arbitrary<Action> actions = Arbitraries.frequency(
                Tuple.of(6, Action.CREATE),
                Tuple.of(1, Action.CONNECT),
                Tuple.of(1, Action.MIGRATE),
                Tuple.of(4, Action.RECEIVE),
                Tuple.of(16, Action.TRANSFER),
                Tuple.of(3, Action.BIND),
                Tuple.of(2, Action.STOP),
                Tuple.of(2, Action.USE),
                Tuple.of(4, Action.CLOSE),
                Tuple.of(3, Action.DROP));
        Arbitrary<Integer> seeds = Arbitraries.randomValue(Random::nextInt);
        return Combinators.combine(actions, seeds)
                .as(Step::new)
                .list()
                .ofMaxSize(80)
                .withSizeDistribution(RandomDistribution.uniform());
    }

    @Property(edgeCases = EdgeCasesMode.NONE)
    @AddLifecycleHook(Requirements.class)
    @AddLifecycleHook(Settings.class)
    void everySequenceBehavesAsTheModelSays(@ForAll("sequences") List<Step> steps, @ForAll boolean closeAtEnd) {
        if (!TestFabric.getName().equals("software")) {
            run(Fabric.software(), InetAddress.ofLiteral("127.0.0.1"), false, steps, closeAtEnd);
        }
        InetAddress address = Capability.CONNECTION_MANAGER.isPresent() ? TestFabric.getIpv4Address() : null;
        outcomes.addAll(run(TestFabric.open(), address, Capability.KERNEL_DRIVER.isPresent(), steps, closeAtEnd));
    }

    /** Does the job of {@code @Needs}, which jqwik's engine does not see. */
    static final class Requirements implements SkipExecutionHook {
        @Override
        public SkipResult shouldBeSkipped(LifecycleContext context) {
            return Stream.of(
                            Capability.MANUAL_CONNECTION,
                            Capability.RNR_RETRY,
                            Capability.IMMEDIATE_DATA,
                            Capability.RC,
                            Capability.UC,
                            Capability.UD,
                            Capability.ATOMICS,
                            Capability.MEMORY_WINDOWS,
                            Capability.SRQ_QUERY,
                            Capability.CQ_RESIZE,
                            Capability.EXTENDED_CQ)
                    .filter(needed -> !needed.isPresent())
                    .findFirst()
                    .map(missing -> SkipResult.skip("needs " + missing))
                    .orElseGet(SkipResult::doNotSkip);
        }
    }

    /** Sets the number of tries and the seed from system properties, which an annotation cannot do. */
    static final class Settings implements AroundPropertyHook {
        @Override
        public PropertyExecutionResult aroundProperty(PropertyLifecycleContext context, PropertyExecutor property) {
            context.attributes().setTries(SEQUENCES);
            context.attributes().setSeed(SEED);
            return property.execute();
        }
    }

    /**
     * Requires the sequences to have reached the important outcomes, so that a weak generator cannot pass unnoticed.
     */
    @AfterProperty
    void theSequencesReachedWhatMatters() {
        if (falsified) {
            // A failure here would hide that one.
            return;
        }
        assertThat(outcomes)
                .contains(
                        "RC transfer",
                        "UC transfer",
                        "UD transfer",
                        "REMOTE_ACCESS_ERROR",
                        "FLUSHED",
                        "ClosedResourceException",
                        "served after being dropped",
                        "held back MR",
                        "released QP");
        if (SEQUENCES >= THOROUGH) {
            if (!CompletionQueues.DIRECT) {
                assertThat(outcomes).contains("INVALIDATE", "access through a window", "held back MW");
            }
            boolean hasManager = Capability.CONNECTION_MANAGER.isPresent();
            assertThat(outcomes.contains("held back CM_ID")).isEqualTo(hasManager);
            assertThat(outcomes)
                    .contains(
                            "RETRY_EXCEEDED",
                            "LOCAL_PROTECTION_ERROR",
                            "notification",
                            "held back QP",
                            "held back AH",
                            "held back SRQ")
                    .containsAll(ResourceType.available(hasManager).stream()
                            .map(kind -> "released " + kind)
                            .toList());
        }
    }

    /** Returns the outcomes that the sequence reached. With no address it leaves out the connection manager. */
    private Set<String> run(Fabric fabric, InetAddress address, boolean kernel, List<Step> steps, boolean closeAtEnd) {
        try (fabric) {
            SequenceState state = new SequenceState(fabric, address);
            try {
                play(state, kernel, steps, closeAtEnd);
            } catch (AssertionError | InterruptedException | RuntimeException e) {
                falsified = true;
                throw new AssertionError(
                        String.join("\n  ", state.transcript) + "\nand then on " + fabric + ": " + e.getMessage(), e);
            }
            return state.outcomes;
        }
    }

    private static void play(SequenceState state, boolean kernel, List<Step> steps, boolean closeAtEnd)
            throws InterruptedException {
        ModelChecker checker = new ModelChecker(state, kernel);
        CreateSteps createSteps = new CreateSteps(state);
        CloseSteps closeSteps = new CloseSteps(state);
        PostSteps postSteps = new PostSteps(state, createSteps, closeSteps);
        for (Step step : steps) {
            state.random = new SplittableRandom(step.seed);
            switch (step.action) {
                case CREATE -> createSteps.anything();
                case CONNECT -> createSteps.connected();
                case MIGRATE -> createSteps.migrate();
                case RECEIVE -> postSteps.receive();
                case TRANSFER -> postSteps.transfer();
                case BIND -> {
                    if (!CompletionQueues.DIRECT) {
                        postSteps.bind();
                    }
                }
                case STOP -> closeSteps.stop();
                case USE -> closeSteps.use();
                case CLOSE -> closeSteps.close();

                case DROP -> closeSteps.drop();
            }
            checker.settle();
            if (!kernel) {
                checker.checkInventory();
            }
        }
        checker.checkInventory();
        state.lifetimes.all(ModelRegion.class).forEach(ModelRegion::recheck);
        checker.settle();
        if (closeAtEnd) {
            closeSteps.closeFabric();
        } else {
            closeSteps.closeQueues();
            checker.settle();
            closeSteps.dropAll();
        }
        checker.settle();
        if (!closeAtEnd) {
            checker.checkInventory();
        }
    }
}
