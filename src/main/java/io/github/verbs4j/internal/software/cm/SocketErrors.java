package io.github.verbs4j.internal.software.cm;

import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Log;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;

/** Finds the errno behind a socket's exception, which keeps only the C library's text for it. */
final class SocketErrors {
    private SocketErrors() {}

    /** In a language other than English only the exception's class is left to go by. */
    static Errno errnoOf(IOException failure) {
        String text = String.valueOf(failure.getMessage());
        if (text.contains("Too many open files")) {
            return text.contains("in system") ? Errno.ENFILE : Errno.EMFILE;
        } else if (text.contains("Permission denied")) {
            return Errno.EACCES;
        } else if (text.contains("Operation not permitted")) {
            return Errno.EPERM;
        } else if (text.contains("Cannot assign requested address")) {
            return Errno.EADDRNOTAVAIL;
        } else if (text.contains("No buffer space") || text.contains("Cannot allocate memory")) {
            return Errno.ENOMEM;
        } else if (failure instanceof BindException) {
            return Errno.EADDRINUSE;
        } else if (failure instanceof ConnectException || text.contains("Connection reset")) {
            return Errno.ECONNREFUSED;
        }
        Log.LOGGER.warn("A socket of the software fabric failed: {}", failure.toString());
        return Errno.ENETUNREACH;
    }
}
