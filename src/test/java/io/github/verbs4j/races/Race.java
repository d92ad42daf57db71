package io.github.verbs4j.races;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.MANUAL_CONNECTION;
import static io.github.verbs4j.testing.Capability.RC;
import static io.github.verbs4j.testing.Capability.SRQ;
import static io.github.verbs4j.testing.Capability.UD;

import io.github.verbs4j.testing.Capability;
import java.util.List;

/** Every race, each written once for all the stacks and the trap device, with what it needs of a stack. */
public enum Race {
    SEND_AGAINST_QP(16, runner -> PostRaces.send(runner, resources -> resources.qp), RC),
    SEND_AGAINST_CQ(8, runner -> PostRaces.send(runner, resources -> resources.cq), RC),
    SEND_AGAINST_PD(8, runner -> PostRaces.send(runner, resources -> resources.pd), RC),
    /** The connection manager's own context cannot be closed. */
    SEND_AGAINST_CONTEXT(2, PostRaces::sendAgainstContext, MANUAL_CONNECTION),
    SEND_AGAINST_TWO_CLOSES(2, PostRaces::sendAgainstTwoCloses, RC),
    LIST_AGAINST_QP(8, PostRaces::listAgainstQueuePair, RC),
    RECEIVE_AGAINST_QP(12, PostRaces::receiveAgainstQueuePair, RC),
    RECEIVE_AGAINST_SRQ(12, PostRaces::receiveAgainstSharedQueue, SRQ),
    POLL_AGAINST_CQ(16, PostRaces::pollAgainstQueue),
    DATAGRAM_AGAINST_AH(12, PostRaces::datagramAgainstAddressHandle, UD),
    SEND_AGAINST_MR(2, MemoryRaces::sendAgainstRegion, RC),
    SEND_AGAINST_REGISTERED_ARENA(1, MemoryRaces::sendAgainstRegisteredArena, RC),
    INLINE_AGAINST_ARENA(2, MemoryRaces::inlineAgainstArena, RC),
    INLINE_AGAINST_MR(2, MemoryRaces::inlineAgainstRegion, RC),
    WAIT_AGAINST_CQ(4, WaitRaces::completionAgainstQueue),
    WAIT_AGAINST_CHANNEL(1, WaitRaces::notificationAgainstChannel),
    EVENT_WAIT_AGAINST_CONTEXT(1, WaitRaces::eventAgainstContext),
    HAND_OVER(1, HandOverRace::run, RC),
    CLEANER_AGAINST_PD(0, PostRaces::cleanerAgainstDomain, SRQ),
    TAKE_AGAINST_LISTENER(0, HandshakeRaces::takeAgainstListener, CONNECTION_MANAGER),
    ACCEPT_AGAINST_REQUEST(
            0, runner -> HandshakeRaces.accept(runner, HandshakeRaces.CloseTarget.REQUEST), CONNECTION_MANAGER),
    ACCEPT_AGAINST_QP(
            0, runner -> HandshakeRaces.accept(runner, HandshakeRaces.CloseTarget.QUEUE_PAIR), CONNECTION_MANAGER),
    ACCEPT_AGAINST_CONNECTOR(
            0, runner -> HandshakeRaces.accept(runner, HandshakeRaces.CloseTarget.CONNECTOR), CONNECTION_MANAGER);

    private interface Scenario {
        void run(RaceRunner runner) throws Exception;
    }

    /**
     * How often it runs on the trap device, relative to the others; cheap races run more. Zero means once in each
     * batch.
     */
    final int weight;

    @SuppressWarnings("ImmutableEnumChecker") // The list is unmodifiable.
    final List<Capability> needs;

    @SuppressWarnings("ImmutableEnumChecker") // A scenario has no state.
    private final Scenario scenario;

    Race(int weight, Scenario scenario, Capability... needs) {
        this.weight = weight;
        this.scenario = scenario;
        this.needs = List.of(needs);
    }

    /** Whether the stack under test has all that the race needs. */
    public boolean isPossible() {
        return needs.stream().allMatch(Capability::isPresent);
    }

    /** Runs the race once, and throws on any outcome but success or the documented exception. */
    public void run(RaceRunner runner) throws Exception {
        scenario.run(runner);
    }
}
