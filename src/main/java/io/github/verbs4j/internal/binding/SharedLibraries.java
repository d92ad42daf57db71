package io.github.verbs4j.internal.binding;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.calls.Libefa;
import io.github.verbs4j.internal.calls.Libibverbs;
import io.github.verbs4j.internal.calls.Libmlx5;
import io.github.verbs4j.internal.calls.Librdmacm;
import io.github.verbs4j.internal.calls.NativeLibefa;
import io.github.verbs4j.internal.calls.NativeLibibverbs;
import io.github.verbs4j.internal.calls.NativeLibmlx5;
import io.github.verbs4j.internal.calls.NativeLibrdmacm;
import io.github.verbs4j.internal.calls.Symbols;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The real libibverbs and librdmacm. They stay loaded for the life of the process, as they keep global state and load
 * providers of their own.
 */
public final class SharedLibraries implements Backend {
    private final Map<Home, SymbolLookup> loaded = new EnumMap<>(Home.class);
    private final Map<Home, String> absences = new EnumMap<>(Home.class);

    /** Takes sonames or absolute paths. */
    public SharedLibraries(String libibverbs, String librdmacm) {
        load(
                Home.LIBIBVERBS,
                libibverbs,
                "libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs (Fedora, RHEL)");
        load(Home.LIBRDMACM, librdmacm, "librdmacm1 (Debian, Ubuntu) or librdmacm (Fedora, RHEL)");
    }

    private void load(Home home, String library, String packages) {
        try {
            loaded.put(home, SymbolLookup.libraryLookup(library, Arena.global()));
        } catch (IllegalArgumentException notLoadable) {
            absences.put(home, library + " cannot be loaded; install " + packages);
        }
    }

    /** Why a library could not be loaded, or null if it was. */
    public @Nullable String absence(Home library) {
        return absences.get(library);
    }

    @Override
    public Libibverbs verbs(Function<CallFailure, RuntimeException> errors) {
        return new NativeLibibverbs(this, errors);
    }

    @Override
    public Librdmacm cm(Function<CallFailure, RuntimeException> errors) {
        return new NativeLibrdmacm(this, errors);
    }

    @Override
    public @Nullable Libefa efa(long context, Function<CallFailure, RuntimeException> errors) {
        if (provider(context) != Provider.EFA) {
            return null;
        }
        Symbols symbols = ofProvider(context);
        return symbols.find(Call.EFADV_QUERY_DEVICE) == 0 ? null : new NativeLibefa(symbols, errors);
    }

    /** Returns null if the provider of an mlx5 context lacks the functions that verbs4j needs. */
    public static @Nullable Libmlx5 bindMlx5(long context, Function<CallFailure, RuntimeException> errors) {
        Symbols symbols = ofProvider(context);
        return symbols.find(Call.MLX5DV_CREATE_QP) == 0 || symbols.find(Call.MLX5DV_INIT_OBJ) == 0
                ? null
                : new NativeLibmlx5(symbols, errors);
    }

    /** The functions that a context's provider exports. It is found by path, to get the copy that libibverbs loaded. */
    private static Symbols ofProvider(long context) {
        SymbolLookup provider = SymbolLookup.libraryLookup(Provider.libraryOf(context), Arena.global());
        return call -> provider.find(call.symbol()).orElse(MemorySegment.NULL).address();
    }

    @Override
    public long find(Call call) {
        SymbolLookup library = loaded.get(call.home());
        return library == null
                ? 0
                : library.find(call.symbol()).orElse(MemorySegment.NULL).address();
    }

    @Override
    public String whyMissing(Call call) {
        return absences.getOrDefault(call.home(), "the installed library has no such function; upgrade rdma-core");
    }

    @Override
    public long slot(long owner, Call call) {
        return Slots.read(owner, call);
    }

    @Override
    public Provider provider(long context) {
        return Provider.of(context);
    }

    /** Call it after listing the devices, when libibverbs has read its settings. */
    public void allowDestroyAfterRemoval() {
        ProcessSettings.allowDestroyAfterRemoval(requireNonNull(loaded.get(Home.LIBIBVERBS)));
    }
}
