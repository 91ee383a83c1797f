# Included by every extension: importing it fails if its sources changed since it was compiled.
cdef extern from *:
    "extern const char olm_native_digest[];"
    const char *olm_native_digest

from olmcore._native.digest import refuse_stale as _refuse_stale

_refuse_stale(__file__, olm_native_digest.decode("ascii"))
